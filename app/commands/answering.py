"""Answering one question on standard output, with as many searches of its files as the model asks for."""

import sys
from dataclasses import replace
from functools import partial

from msgspec import structs

from app.commands.terminal import SingleRequest, complain
from app.passages import tools
from app.passages.branch import searched_files, sources_of
from app.passages.library import Library
from app.passages.questions import prepared
from app.passages.sizes import fitted, fitted_to_server
from app.store.for_engine import engine_messages
from app.store.records import Attachment, Message
from app.tools.calls import CallCollector
from engine.chat import Chat
from engine.commands import Count, Generate, ToolChoice
from engine.errors import EngineError, RefusedError
from engine.events import Counted, Delta, Ending, Event, Finished, ModelInfo
from engine.prompt.trimming import reply_room

MAX_ROUNDS = 6  # of calls; after them the model must answer


class Answering:
    """Everything here runs on the engine's thread, between its steps."""

    def __init__(
        self, request: SingleRequest, library: Library, reply: Generate, system: Message, question: Message
    ) -> None:
        """`reply` has the settings, and a chat without messages."""
        self._request = request
        self._library = library
        self._reply = reply
        self._path = [system, question]
        self._files = question.attachments
        self._written = Message("assistant", "")
        self._calls = CallCollector()
        self._rounds = 0

    def begin(self) -> None:
        if self._files and not self._model.is_remote:
            self._request.submit(Count("count", self._chat()), self._on_count)
        else:
            self._ask(fitted_to_server(self._files, self._model))

    @property
    def _model(self) -> ModelInfo:
        """An answer that must follow a schema cannot call tools first."""
        model = self._request.model
        assert model is not None
        return replace(model, has_tools=False) if self._reply.schema else model

    def _chat(self) -> Chat:
        return replace(
            self._reply.chat, messages=engine_messages(self._path), tools=tools.definitions(self._path)
        )

    def _on_count(self, event: Event) -> None:
        if isinstance(event, Counted):
            context = self._model.context_tokens
            fits = event.tokens <= context - reply_room(context, self._reply.sampling.max_tokens)
            self._ask(self._files if fits else fitted(self._files, context, event.tokens))

    def _ask(self, files: tuple[Attachment, ...]) -> None:
        system, question = self._path
        question = structs.replace(question, attachments=files)
        if searched := searched_files([question]):
            try:
                self._library.embed(searched, partial(self._request.proceed, "Indexing by meaning"))
            except EngineError as error:
                complain(str(error))
        self._path = [system, prepared(self._library, [system], question, self._model)]
        self._generate()

    def _generate(self) -> None:
        self._written = Message("assistant", "")
        self._calls = CallCollector()
        choice = ToolChoice("auto" if self._rounds < MAX_ROUNDS else "none")
        reply = replace(self._reply, id=self._written.id, chat=self._chat(), tool_choice=choice)
        self._request.submit(reply, self._on_event)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Delta):
            so_far = self._written
            self._written = structs.replace(
                so_far, content=so_far.content + event.answer, reasoning=so_far.reasoning + event.reasoning
            )
            self._calls.add(event.calls)
            self._write(event.answer)
        elif isinstance(event, Finished) and event.stats.ending is Ending.COMPLETE and self._calls.calls:
            self._run_calls()
        elif isinstance(event, Finished):
            self._finish(event.stats.ending)

    def _run_calls(self) -> None:
        if self._written.content:
            self._write("\n")
        self._path.append(self._written)
        self._rounds += 1
        for call in self._calls.calls:
            try:
                context = self._model.context_tokens
                text, passages = tools.run(self._library, context, self._path, call.name, call.arguments)
            except RefusedError as error:
                text, passages = str(error), ()
            done = structs.replace(call, status="done")
            self._path.append(Message("tool", text, call=done, passages=passages))
        self._generate()

    def _finish(self, ending: Ending) -> None:
        self._write("\n")
        for place in dict.fromkeys(f"{each.name}, {each.place}" for each in sources_of(self._path)):
            complain(f"source: {place}")
        is_incomplete = bool(self._reply.schema) and ending in (Ending.CONTEXT_FULL, Ending.MAX_TOKENS)
        if ending is Ending.CONTEXT_FULL:
            complain("The answer stopped because the context is full.")
        elif is_incomplete:
            complain("The answer reached its limit of tokens before its JSON had ended.")
        self._request.end(1 if is_incomplete else 0)

    def _write(self, text: str) -> None:
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
            sys.stdout = None
            self._request.end()
