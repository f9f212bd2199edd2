"""From the core's events to a response, whole or as a stream of events."""

import time
from collections.abc import Iterator
from itertools import count

import msgspec

from app.api.completion import Usage
from app.api.core import ChoiceEvent
from app.api.errors import ApiError
from app.api.protocols import openai_errors
from app.api.protocols.codec import Chunk, Json, ModelName
from app.api.protocols.responses.items import Items
from app.api.protocols.responses.schema import Request
from app.api.protocols.responses.tools import Toolbox
from app.api.reply import Reply
from app.store.records import new_id
from engine.events import Accepted, Delta, Ending, Finished, Logprob


class ResponseEncoder:
    def __init__(self, request: Request, toolbox: Toolbox, model_name: ModelName) -> None:
        self._request = request
        self._model_name = model_name
        self._id = f"resp_{new_id()}"
        self._created = int(time.time())
        self._items = Items(toolbox, "reasoning.encrypted_content" in request.include)
        self._reply = Reply()
        self._unsent_tokens: list[Logprob] = []  # whose text the engine has held back so far
        self._numbers = count()
        self._has_begun = False
        self._status = "in_progress"
        self._usage: Usage | None = None

    def feed(self, choice: int, event: ChoiceEvent) -> Iterator[Chunk]:
        match event:
            case Accepted():
                yield from self._begin()
            case Delta():
                yield from map(self._numbered, self._add(event))
            case Finished():
                self._usage = Usage.of([event.stats])
                self._status = "completed" if event.stats.ending is Ending.COMPLETE else "incomplete"

    def end(self) -> Iterator[Chunk]:
        """A call that was cut off is never closed, since Codex runs each one that is."""
        for step in [] if self._reply.is_in_call else self._reply.last_steps():
            yield from map(self._numbered, self._items.events(step, self._status, []))
        yield self._numbered({"type": f"response.{self._status}", "response": self.whole()})

    def fail(self, error: ApiError) -> Iterator[Chunk]:
        """OpenAI's libraries raise on the first of these events, and Codex reads the second."""
        if not self._has_begun:
            yield from self._begin()
        self._status = "failed"
        details = openai_errors.body(error)["error"]
        yield self._numbered(details | {"type": "error", "error": details})
        failure = {"code": details["code"] or "server_error", "message": details["message"]}
        yield self._numbered({"type": "response.failed", "response": self.whole() | {"error": failure}})

    def keep_alive(self) -> Chunk:
        """An event, since Codex takes a stream of comments for silence."""
        return self._numbered({"type": "keepalive"})

    def whole(self) -> Json:
        request = self._request
        blocks = self._reply.whole_blocks
        last_status = "completed" if self._status == "completed" else "incomplete"
        return {
            "id": self._id,
            "object": "response",
            "created_at": self._created,
            "model": self._model_name(),
            "status": self._status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if self._status == "incomplete" else None,
            "output": [
                self._items.finished(block, last_status if block is self._reply.blocks[-1] else "completed")
                for block in blocks
            ],
            "usage": _usage(self._usage) if self._usage else None,
            "parallel_tool_calls": request.parallel_tool_calls,
            "tool_choice": msgspec.to_builtins(request.tool_choice),
            "tools": msgspec.to_builtins(request.tools),
            "store": False,
        }

    def _begin(self) -> Iterator[Json]:
        self._has_begun = True
        for kind in ("response.created", "response.in_progress"):
            yield self._numbered({"type": kind, "response": self.whole()})

    def _add(self, delta: Delta) -> Iterator[Json]:
        self._unsent_tokens += delta.logprobs
        for step in self._reply.add(delta):
            yield from self._items.events(step, "completed", self._unsent_tokens)
            if step.action == "add":
                self._unsent_tokens = []

    def _numbered(self, event: Json) -> Json:
        return event | {"sequence_number": next(self._numbers)}


def _usage(usage: Usage) -> Json:
    """Reasoning is part of the output, and is not counted apart from it."""
    return {
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": usage.written_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.prompt_tokens + usage.written_tokens,
    }
