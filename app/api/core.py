"""Submitting to the engine and cancelling, for every protocol. It runs on the endpoint's own thread."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext, suppress
from functools import partial

from app.api.completion import Completion
from app.api.errors import ApiError
from app.api.host import Host
from app.api.pins import EndpointPins
from app.api.translate import Translator
from app.store.records import new_id
from engine.commands import ClearDisk, Generate
from engine.errors import FailureKind
from engine.events import Delta, End, Ending, Event, Failed, Finished, Status

ChoiceEvents = AsyncGenerator[tuple[int, Delta | Finished], None]  # each with the index of its choice

_SHUTTING_DOWN = "The server is shutting down."
_CUT_OFF = "The request was cut off in the window, as by unloading the model."


class Core:
    def __init__(self, host: Host, pins: EndpointPins) -> None:
        self.pins = pins
        self._host = host
        self._client = host.client
        self._translator = Translator()
        self._open_queues: set[asyncio.Queue[tuple[int, Event]]] = set()
        self._is_shut_down = False

    @property
    def status(self) -> Status | None:
        return self._host.status()

    @property
    def model_name(self) -> str:
        """Empty if no model is loaded."""
        status = self.status
        return status.model.name if status and status.model else ""

    async def complete(self, completion: Completion) -> ChoiceEvents:
        """Yields events until every choice has finished. A failure, or closing this, stops them all."""
        replies, new_pin = self._translator.commands(completion, self.pins.all, self._host.speculates())
        with self.pins.asking_for(new_pin) if new_pin else nullcontext():
            try:
                async with aclosing(self._submit(replies)) as events:
                    async for index, event in events:
                        if isinstance(event, Finished) and new_pin and replies[index].pin:
                            self.pins.keep(new_pin, completion.temporary)
                        if isinstance(event, Delta | Finished):
                            yield index, event
            finally:
                for reply in replies:
                    reply.stop.set()

    async def clear_disk(self) -> None:
        async for _ in self._submit([ClearDisk(new_id())]):
            pass

    def shut_down(self) -> None:
        """Fail every open request, and every later one."""
        self._is_shut_down = True
        for queue in self._open_queues:
            queue.put_nowait((0, Failed("", _SHUTTING_DOWN)))

    async def _submit(
        self, commands: Sequence[Generate | ClearDisk]
    ) -> AsyncGenerator[tuple[int, Event], None]:
        """Yields each event with the index of its command. The first failure is raised."""
        if self._is_shut_down:
            raise ApiError(503, _SHUTTING_DOWN)
        loop = asyncio.get_running_loop()
        queue = asyncio.Queue[tuple[int, Event]]()

        def listen(index: int, event: Event) -> None:
            with suppress(RuntimeError):  # the endpoint was turned off, and its loop is closed
                loop.call_soon_threadsafe(queue.put_nowait, (index, event))

        self._open_queues.add(queue)
        try:
            # Nothing is awaited between these, so no other request comes between them.
            for index, command in enumerate(commands):
                self._client.submit(command, partial(listen, index))
            unfinished = len(commands)
            while unfinished:
                index, event = await queue.get()
                if isinstance(event, Failed):
                    raise self._error_for(event)
                if isinstance(event, Finished) and event.stats.ending is Ending.STOPPED:
                    raise ApiError(503, _CUT_OFF)  # its client is still listening, so someone else stopped it
                if isinstance(event, End):
                    unfinished -= 1
                yield index, event
        finally:
            self._open_queues.remove(queue)

    def _error_for(self, failure: Failed) -> ApiError:
        match failure.kind:
            case FailureKind.INVALID:
                return ApiError(400, failure.message)
            case FailureKind.CONTEXT:
                return ApiError(400, failure.message, "messages", "context_length_exceeded")
            case FailureKind.INTERNAL if failure.message and not self._client.failure:
                return ApiError(500, failure.message)  # the engine lives, and only this request failed
        return ApiError(503, failure.message or _CUT_OFF)
