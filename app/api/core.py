"""Submitting to the engine and cancelling, for every protocol. It runs on the endpoint's own thread."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext, suppress
from dataclasses import replace
from functools import partial

from app.api.completion import Completion, Usage
from app.api.errors import ApiError, ContextExceededError
from app.api.host import Host
from app.api.images import with_prepared_images
from app.api.pins import EndpointPins
from app.api.reply import Reply
from app.api.rewrites import Fingerprint
from app.api.translate import Translator
from app.store.records import PinRecord, new_id
from engine.chat import Chat
from engine.commands import ClearDisk, Count, Generate
from engine.errors import FailureKind
from engine.events import Accepted, Counted, Delta, End, Ending, Event, Failed, Finished, ModelInfo, Status

ChoiceEvent = Accepted | Delta | Finished
ChoiceEvents = AsyncGenerator[tuple[int, ChoiceEvent], None]  # each with the index of its choice

_SHUTTING_DOWN = "The server is shutting down."
_CUT_OFF = "The request was cut off in the window, as by unloading the model."


class Core:
    def __init__(self, host: Host, pins: EndpointPins) -> None:
        self.pins = pins
        self.history = host.history
        self._host = host
        self._client = host.client
        self._translator = Translator()
        self._open_queues: set[asyncio.Queue[tuple[int, Event]]] = set()
        self._is_shut_down = False

    @property
    def status(self) -> Status | None:
        return self._host.status()

    @property
    def model(self) -> ModelInfo | None:
        status = self.status
        return status.model if status else None

    async def complete(self, completion: Completion, client: str) -> ChoiceEvents:
        """Yields events until every choice has finished. A failure, or closing this, stops them all."""
        first_reply = Reply()
        stats = []
        try:
            commands, new_pin = await self._commands(completion)
            async with aclosing(self._generate(commands, new_pin)) as events:
                async for index, event in events:
                    if isinstance(event, Finished):
                        stats.append(event.stats)
                    elif isinstance(event, Delta) and index == 0:
                        first_reply.add(event)
                    yield index, event
        except ApiError as error:
            self.history.add_failed(client, str(error))
            raise
        except (asyncio.CancelledError, GeneratorExit):
            self.history.add_failed(client, "The client did not wait for the end of the reply.")
            raise
        self.history.add_answered(
            client, Fingerprint.of(commands[0].chat, first_reply.message, Usage.of(stats))
        )

    async def count(self, completion: Completion) -> int:
        """The tokens of its prompt. Nothing is read."""
        (command, *_), _ = await self._commands(completion)
        begun = (command.begun,) if command.begun else ()
        return await self._count(replace(command.chat, messages=(*command.chat.messages, *begun)))

    async def clear_disk(self) -> None:
        async for _ in self._submit([ClearDisk(new_id())]):
            pass

    def shut_down(self) -> None:
        """Fail every open request, and every later one."""
        self._is_shut_down = True
        for queue in self._open_queues:
            queue.put_nowait((0, Failed("", _SHUTTING_DOWN)))

    async def _commands(self, completion: Completion) -> tuple[list[Generate], PinRecord | None]:
        messages = tuple([await with_prepared_images(message) for message in completion.messages])
        prepared = replace(completion, messages=messages)
        return self._translator.commands(prepared, self.pins.all, self._host.speculates())

    async def _generate(self, commands: Sequence[Generate], new_pin: PinRecord | None) -> ChoiceEvents:
        with self.pins.asking_for(new_pin) if new_pin else nullcontext():
            try:
                async with aclosing(self._submit(commands)) as events:
                    async for index, event in events:
                        if isinstance(event, Finished) and new_pin and commands[index].pin:
                            self.pins.keep(new_pin, commands[index].chat.temporary)
                        if isinstance(event, ChoiceEvent):
                            yield index, event
            finally:
                for command in commands:
                    command.stop.set()

    async def _count(self, chat: Chat) -> int:
        events = [event async for _, event in self._submit([Count(new_id(), chat)])]
        return next(event.tokens for event in events if isinstance(event, Counted))

    async def _submit(
        self, commands: Sequence[Generate | Count | ClearDisk]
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
                    raise await self._error_for(event, commands[index])
                if isinstance(event, Finished) and event.stats.ending is Ending.STOPPED:
                    raise ApiError(503, _CUT_OFF)  # its client is still listening, so someone else stopped it
                if isinstance(event, End):
                    unfinished -= 1
                yield index, event
        finally:
            self._open_queues.remove(queue)

    async def _error_for(self, failure: Failed, command: Generate | Count | ClearDisk) -> ApiError:
        match failure.kind:
            case FailureKind.CONTEXT if isinstance(command, Generate) and (model := self.model):
                prompt_tokens = max(await self._count(command.chat), model.context_tokens)
                return ContextExceededError(failure.message, prompt_tokens, model.context_tokens)
            case FailureKind.INVALID | FailureKind.CONTEXT:
                return ApiError(400, failure.message)
            case FailureKind.INTERNAL if failure.message and not self._client.failure:
                return ApiError(500, failure.message)  # the engine lives, and only this request failed
        return ApiError(503, failure.message or _CUT_OFF)
