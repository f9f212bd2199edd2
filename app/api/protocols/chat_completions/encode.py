"""From the core's events to a chat completion, whole or in chunks."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from app.api.completion import Usage
from app.api.core import ChoiceEvent
from app.api.errors import ApiError
from app.api.protocols import openai_errors
from app.api.protocols.chat_completions.schema import Request
from app.api.protocols.codec import Chunk, Json, ModelName
from app.api.protocols.logprobs import encode_logprobs
from app.api.reply import Reply
from app.store.records import new_id
from engine.events import Accepted, CallDelta, Delta, Ending, Finished, Logprob, ReplyStats

_FINGERPRINT = f"branchline-{version('branchline')}"


class ChatEncoder:
    def __init__(self, request: Request, model_name: ModelName) -> None:
        self._request = request
        self._model_name = model_name
        self._id = f"chatcmpl-{new_id()}"
        self._created = int(time.time())
        # These three are by choice.
        self._replies: dict[int, Reply] = defaultdict(Reply)
        self._tokens: dict[int, list[Logprob]] = defaultdict(list)
        self._stats: dict[int, ReplyStats] = {}

    def feed(self, choice: int, event: ChoiceEvent) -> Iterator[Chunk]:
        match event:
            case Accepted():
                yield self._chunk(choice, {"role": "assistant", "content": None})
            case Delta():
                self._replies[choice].add(event)
                self._tokens[choice] += event.logprobs
                calls = [_call_delta(call) for call in event.calls if call.name or call.arguments]
                fields = _filled(reasoning_content=event.reasoning, content=event.answer, tool_calls=calls)
                yield self._chunk(choice, fields, logprobs=self._logprobs(event.logprobs))
            case Finished():
                self._stats[choice] = event.stats
                yield self._chunk(choice, {}, finish_reason=self._finish_reason(choice))

    def end(self) -> Iterator[Chunk]:
        if self._request.stream_options.include_usage:
            yield self._envelope("chat.completion.chunk", choices=[], usage=self._usage())
        yield "data: [DONE]"

    def fail(self, error: ApiError) -> Iterator[Chunk]:
        yield openai_errors.body(error)

    def keep_alive(self) -> Chunk:
        return ": keep-alive"

    def whole(self) -> Json:
        choices = [
            {
                "index": choice,
                "message": self._message(choice),
                "logprobs": self._logprobs(self._tokens[choice]),
                "finish_reason": self._finish_reason(choice),
            }
            for choice in sorted(self._stats)
        ]
        return self._envelope("chat.completion", choices=choices, usage=self._usage())

    def _message(self, choice: int) -> Json:
        message = self._replies[choice].message
        calls = [_call(call.id, call.name, call.arguments) for call in message.calls]
        content = None if calls and not message.text else message.text
        extras = _filled(reasoning_content=message.reasoning, tool_calls=calls)
        return {"role": "assistant", "content": content, **extras}

    def _logprobs(self, tokens: Sequence[Logprob]) -> Json | None:
        return {"content": encode_logprobs(tokens)} if self._request.logprobs else None

    def _finish_reason(self, choice: int) -> str:
        if self._stats[choice].ending is not Ending.COMPLETE:
            return "length"
        return "tool_calls" if self._replies[choice].message.calls else "stop"

    def _usage(self) -> Json:
        usage = Usage.of(self._stats.values())
        return {
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.written_tokens,
            "total_tokens": usage.prompt_tokens + usage.written_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
            "completion_tokens_details": {
                "accepted_prediction_tokens": usage.accepted_tokens,
                "rejected_prediction_tokens": usage.rejected_tokens,
            },
        }

    def _chunk(self, choice: int, delta: Json, **fields: Any) -> Json:
        content = {"index": choice, "delta": delta, "finish_reason": None, **fields}
        return self._envelope("chat.completion.chunk", choices=[content])

    def _envelope(self, kind: str, **content: Any) -> Json:
        return {
            "id": self._id,
            "object": kind,
            "created": self._created,
            "model": self._model_name(),
            "system_fingerprint": _FINGERPRINT,
            **content,
        }


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _call(id: str, name: str, arguments: str) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _call_delta(call: CallDelta) -> Json:
    if call.name:
        return {"index": call.index, **_call(call.id, call.name, call.arguments)}
    return {"index": call.index, "function": {"arguments": call.arguments}}
