"""From the core's events to a message, whole or as a stream of content blocks."""

import json
from collections.abc import Iterator

from app.api.completion import Usage
from app.api.core import ChoiceEvent
from app.api.errors import ApiError
from app.api.protocols import anthropic_errors
from app.api.protocols.codec import Chunk, Json, ModelName
from app.api.reply import Block, Reply, Step
from app.store.records import new_id
from engine.events import Accepted, Delta, Ending, Finished, ReplyStats

# Nothing checks it, but clients drop a thinking block that has none.
_SIGNATURE = "branchline"
# For each kind of block, the type of its deltas and the field that holds their text.
_DELTAS = {
    "reasoning": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "call": ("input_json_delta", "partial_json"),
}


class MessageEncoder:
    def __init__(self, model_name: ModelName) -> None:
        self._model_name = model_name
        self._id = f"msg_{new_id()}"
        self._reply = Reply()
        self._stop: Json = {"stop_reason": None, "stop_sequence": None}
        self._usage = Usage(0, 0, 0, 0, 0)

    def feed(self, choice: int, event: ChoiceEvent) -> Iterator[Chunk]:
        match event:
            case Accepted():
                self._usage = Usage(event.prompt_tokens, 0, 0, 0, 0)  # what is cached is not known yet
                yield {"type": "message_start", "message": self.whole()}
            case Delta():
                for step in self._reply.add(event):
                    yield from _events(step)
            case Finished():
                self._usage = Usage.of([event.stats])
                reason = self._stop_reason(event.stats)
                self._stop = {"stop_reason": reason, "stop_sequence": event.stats.stop_string or None}

    def end(self) -> Iterator[Chunk]:
        for step in self._reply.last_steps():
            yield from _events(step)
        yield {"type": "message_delta", "delta": self._stop, "usage": _usage(self._usage)}
        yield {"type": "message_stop"}

    def fail(self, error: ApiError) -> Iterator[Chunk]:
        yield anthropic_errors.body(error)

    def keep_alive(self) -> Chunk:
        return {"type": "ping"}

    def whole(self) -> Json:
        return {
            "id": self._id,
            "type": "message",
            "role": "assistant",
            "model": self._model_name(),
            "content": [_content(block, block.text) for block in self._reply.whole_blocks],
            "usage": _usage(self._usage),
            **self._stop,
        }

    def _stop_reason(self, stats: ReplyStats) -> str:
        if stats.ending is Ending.CONTEXT_FULL:
            return "model_context_window_exceeded"
        if stats.ending is not Ending.COMPLETE:
            return "max_tokens"
        if stats.stop_string:
            return "stop_sequence"
        return "tool_use" if self._reply.message.calls else "end_turn"


def _events(step: Step) -> Iterator[Json]:
    block = step.block
    match step.action:
        case "open":
            yield {"type": "content_block_start", "index": block.index, "content_block": _content(block, "")}
        case "add":
            kind, field = _DELTAS[block.kind]
            yield _delta(block, {"type": kind, field: step.piece})
        case "close":
            if block.kind == "reasoning":
                yield _delta(block, {"type": "signature_delta", "signature": _SIGNATURE})
            yield {"type": "content_block_stop", "index": block.index}


def _delta(block: Block, delta: Json) -> Json:
    return {"type": "content_block_delta", "index": block.index, "delta": delta}


def _content(block: Block, text: str) -> Json:
    match block.kind:
        case "reasoning":
            return {"type": "thinking", "thinking": text, "signature": _SIGNATURE if text else ""}
        case "text":
            return {"type": "text", "text": text}
        case "call":
            arguments = json.loads(text or "{}")
            return {"type": "tool_use", "id": block.call_id, "name": block.name, "input": arguments}


def _usage(usage: Usage) -> Json:
    """Clients add up the three kinds of input to get the size of the prompt."""
    return {
        "input_tokens": usage.read_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.written_tokens,
    }
