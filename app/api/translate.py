"""From a completion to the engine's commands."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time

from cachetools import LRUCache
from msgspec import structs

from app.api.completion import Completion
from app.api.errors import ApiError
from app.api.naming import ids_of
from app.api.pinning import as_pins_hold_them, pin_to_make
from app.store import records
from app.store.for_engine import pin_command
from app.store.outline import excerpt
from app.store.records import PinRecord, new_id
from engine.chat import Chat, Sampling
from engine.commands import Generate, Priority
from engine.messages import Message, Text

_REMEMBERED_CHATS = 4096  # each is a digest and a date, so under 1 MiB in all
_SEEDS = 2**32 - 1  # llama.cpp takes the next number to mean a random seed
# Claude Code opens its system prompt with this line. It is meant for Anthropic's servers, and keeps changing.
_BILLING_HEADER = re.compile(r"\Ax-anthropic-billing-header:[^\n]*\n*")


class Translator:
    """Remembers the day on which each conversation began, so that its prompt stays the same past midnight."""

    def __init__(self) -> None:
        self._dates: LRUCache[str, datetime] = LRUCache(_REMEMBERED_CHATS)

    def commands(
        self, completion: Completion, pins: Mapping[str, PinRecord], speculates: bool
    ) -> tuple[list[Generate], PinRecord | None]:
        """A command for each choice, and the request's pin if it is new. The first command makes the pin."""
        messages, reply_id = _named(completion)
        opening = next((message for message in messages if message.role == "user"), messages[0])
        known_pin = next((pins[id] for id in completion.pin_ids if id in pins), None)
        today = datetime.combine(date.today(), time())
        day = known_pin.date if known_pin else self._dates.setdefault(opening.id, today)
        new_pin = pin_to_make(completion, messages, day, pins)
        messages = as_pins_hold_them(completion, messages, pins)
        begun = None
        if completion.continues and messages[-1].role == "assistant" and len(messages) > 1:
            begun = _beginning_of_reply(messages)
            reply_id = messages.pop().id
        chat = Chat(
            f"Endpoint: {_excerpt(opening)}",
            tuple(messages),
            day,
            completion.thinking,
            completion.temporary,
            effort=completion.effort,
            tools=completion.tools,
        )
        replies = [
            Generate(
                new_id(),
                chat,
                _for_choice(completion.sampling, index),
                begun=begun,
                message_id=f"{reply_id}:{index}" if index else reply_id,
                stop_strings=completion.stop_strings,
                tool_choice=completion.tool_choice,
                schema=completion.schema,
                logit_bias=completion.logit_bias,
                top_logprobs=completion.top_logprobs,
                priority=Priority.PROGRAM,
                on_overflow="refuse",
                reads_only=completion.reads_only,
                speculates=speculates,
            )
            for index in range(completion.choices)
        ]
        if new_pin:
            replies[0] = replace(replies[0], pin=pin_command(new_pin, new=True, temporary=chat.temporary))
        return replies, new_pin


def _named(completion: Completion) -> tuple[list[Message], str]:
    """The messages with their ids, and the id of the reply to them."""
    first, *others = completion.messages
    unnamed = [_without_billing_header(first), *others]
    *ids, reply_id = ids_of(unnamed, completion.tools)
    return [structs.replace(message, id=id) for message, id in zip(unnamed, ids, strict=True)], reply_id


def _without_billing_header(message: Message) -> Message:
    first, *others = message.parts
    if message.role != "system" or not isinstance(first, Text):
        return message
    rest = Text(_BILLING_HEADER.sub("", first.text))
    return structs.replace(message, parts=(rest, *others) if rest.text or not others else tuple(others))


def _beginning_of_reply(messages: Sequence[Message]) -> Message:
    last = messages[-1]
    if last.calls:
        raise ApiError(400, "The last message calls tools, so their results must follow it.", "messages")
    if messages[-2].role == "assistant":
        raise ApiError(400, "Only one assistant message can be continued, and there are two.", "messages")
    return Message.of(last.id, "assistant", last.text, last.reasoning)


def _excerpt(message: Message) -> str:
    """Of its last text, since agents put what they add ahead of what the user typed."""
    texts = [part.text for part in message.parts if isinstance(part, Text)]
    return excerpt(records.Message("user", texts[-1] if texts else ""))


def _for_choice(sampling: Sampling, index: int) -> Sampling:
    return replace(sampling, seed=(sampling.seed + index) % _SEEDS if sampling.seed >= 0 else -1)
