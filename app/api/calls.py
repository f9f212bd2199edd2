"""Asking the engine, and waiting for its answer on the endpoint's thread."""

import asyncio
from collections.abc import AsyncGenerator, Callable

from app.api.schema import ApiError
from engine.commands import ClearDisk, Command, Generate
from engine.events import Delta, Done, Ending, Event, Failed, Finished

_SHUTTING_DOWN = "The server is shutting down."
_CUT_OFF = "The request was cut off in the window, as by unloading the model."


class Calls:
    def __init__(self, send: Callable[[Command], None]) -> None:
        self._send = send
        self._waiting: dict[str, asyncio.Queue[Delta | Finished | Done | Failed]] = {}
        self._is_shut_down = False

    def on_event(self, event: Event) -> None:
        if isinstance(event, Delta | Finished | Done | Failed) and event.id in self._waiting:
            self._waiting[event.id].put_nowait(event)

    def shut_down(self) -> None:
        """Fail every open call, and every later one."""
        self._is_shut_down = True
        for id, queue in self._waiting.items():
            queue.put_nowait(Failed(id, _SHUTTING_DOWN))

    async def events(self, command: Generate | ClearDisk) -> AsyncGenerator[Delta | Finished, None]:
        """Up to the command's end. Leaving early, as a disconnect does, stops a reply."""
        if self._is_shut_down:
            raise ApiError(503, _SHUTTING_DOWN)
        queue = self._waiting[command.id] = asyncio.Queue()
        try:
            self._send(command)
            while isinstance(event := await queue.get(), Delta):
                yield event
            if isinstance(event, Failed):
                raise ApiError(400 if event.refused else 503, event.message or _CUT_OFF)
            if isinstance(event, Finished):
                if event.stats.ending is Ending.STOPPED:  # not by its client, who is still listening
                    raise ApiError(503, _CUT_OFF)
                yield event
        finally:
            del self._waiting[command.id]
            if isinstance(command, Generate):
                command.stop.set()
