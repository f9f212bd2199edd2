"""From the core's events to a chat completion, whole or in chunks."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import Any

from app.api.completion import Usage
from app.api.core import ChoiceEvents
from app.store.records import new_id
from engine.events import Delta, Ending, Finished, ReplyStats

Json = dict[str, Any]


class Encoder:
    """For one request."""

    def __init__(self, model_name: Callable[[], str]) -> None:
        """The name is asked for late, since a request may arrive while its model is being loaded."""
        self._model_name = model_name
        self._id = f"chatcmpl-{new_id()}"
        self._created = int(time.time())

    async def whole(self, events: ChoiceEvents) -> Json:
        deltas = defaultdict(list)
        stats = {}
        async for index, event in events:
            if isinstance(event, Finished):
                stats[index] = event.stats
            else:
                deltas[index].append(event)
        choices = [
            {
                "index": index,
                "message": {"role": "assistant", "content": ""} | _texts(deltas[index]),
                "finish_reason": _finish_reason(stats[index]),
            }
            for index in sorted(stats)
        ]
        return self._envelope("chat.completion", choices=choices, usage=_usage(stats.values()))

    async def chunks(self, events: ChoiceEvents, include_usage: bool) -> AsyncIterator[Json]:
        begun_choices = set()
        stats = []
        async for index, event in events:
            delta = {} if index in begun_choices else {"role": "assistant"}
            begun_choices.add(index)
            if isinstance(event, Finished):
                stats.append(event.stats)
                choice = {"index": index, "delta": delta, "finish_reason": _finish_reason(event.stats)}
            else:
                choice = {"index": index, "delta": delta | _texts([event]), "finish_reason": None}
            yield self._envelope("chat.completion.chunk", choices=[choice])
        if include_usage:
            yield self._envelope("chat.completion.chunk", choices=[], usage=_usage(stats))

    def _envelope(self, kind: str, **content: Any) -> Json:
        return {
            "id": self._id,
            "object": kind,
            "created": self._created,
            "model": self._model_name(),
            **content,
        }


def _texts(deltas: Sequence[Delta]) -> dict[str, str]:
    """The fields that are not empty."""
    texts = {
        "reasoning_content": "".join(delta.reasoning for delta in deltas),
        "content": "".join(delta.answer for delta in deltas),
    }
    return {name: text for name, text in texts.items() if text}


def _finish_reason(stats: ReplyStats) -> str:
    return "stop" if stats.ending is Ending.COMPLETE else "length"


def _usage(choices: Collection[ReplyStats]) -> Json:
    usage = Usage.of(choices)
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
