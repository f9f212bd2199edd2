"""From a completion to the engine's commands."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time

from msgspec import structs
from xxhash import xxh3_128_hexdigest

from app.api.completion import Completion, Turn
from app.store.for_engine import engine_message, engine_messages, pin_command
from app.store.outline import excerpt
from app.store.records import ENDPOINT_PREFIX, Message, PinRecord, new_id
from engine.chat import Chat, Sampling
from engine.commands import Generate, Priority

_REMEMBERED_CHATS = 4096  # each is a digest and a date, so under 1 MiB in all
_SEEDS = 2**32 - 1  # llama.cpp takes the next number to mean a random seed


class Translator:
    """Remembers the day on which each conversation began, so that its prompt stays the same past midnight."""

    def __init__(self) -> None:
        self._dates: OrderedDict[str, datetime] = OrderedDict()

    def commands(
        self, completion: Completion, pins: Mapping[str, PinRecord], speculates: bool
    ) -> tuple[list[Generate], PinRecord | None]:
        """A command for each choice, and the request's pin if it is new. The first command makes the pin."""
        messages, digests = _named(completion.turns)
        opening = next((message for message in messages if message.role == "user"), messages[0])
        known_pin = next((pins[digest] for digest in digests if digest in pins), None)
        day = known_pin.date if known_pin else self._note_day(opening.id)
        new_pin = None
        pin_id = digests[completion.pinned_turns]
        if completion.pinned_turns and pin_id not in pins:
            pinned = tuple(messages[: completion.pinned_turns])
            new_pin = PinRecord(
                excerpt(pinned[0]), pinned, pin_id, day, completion.thinking, completion.effort
            )
        begun = None
        if messages[-1].role == "assistant" and len(messages) > 1:
            last = messages.pop()
            begun = engine_message(structs.replace(last, attachments=()))
        chat = Chat(
            f"Endpoint: {excerpt(opening)}",
            engine_messages(messages),
            day,
            completion.thinking,
            completion.temporary,
            effort=completion.effort,
        )
        reply_id = _reply_id(digests[len(messages)])
        replies = [
            Generate(
                new_id(),
                chat,
                _for_choice(completion.sampling, index),
                begun=begun,
                message_id=f"{reply_id}:{index}" if index else reply_id,
                stop_strings=completion.stop_strings,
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

    def _note_day(self, opening_id: str) -> datetime:
        """The day on which the conversation was first seen. The least recently used is forgotten."""
        day = self._dates.setdefault(opening_id, datetime.combine(date.today(), time()))
        self._dates.move_to_end(opening_id)
        if len(self._dates) > _REMEMBERED_CHATS:
            self._dates.popitem(last=False)
        return day


def _named(turns: list[Turn]) -> tuple[list[Message], list[str]]:
    """The messages with ids, and at index N a digest of the first N of them.

    Clients send no ids, so a message is named after the conversation up to its end. A reply is named
    after what came before it alone, because its id is needed before it is written. When the client sends
    the reply back, it gets the same id, which shows that the request continues the conversation.
    """
    messages = []
    digests = [""]
    for turn in turns:
        before = digests[-1]
        digests.append(xxh3_128_hexdigest(before.encode() + turn.encoded))
        id = _reply_id(before) if turn.message.role == "assistant" else ENDPOINT_PREFIX + digests[-1]
        messages.append(structs.replace(turn.message, id=id))
    return messages, digests


def _reply_id(digest_before: str) -> str:
    return f"{ENDPOINT_PREFIX}{digest_before}:reply"


def _for_choice(sampling: Sampling, index: int) -> Sampling:
    return replace(sampling, seed=(sampling.seed + index) % _SEEDS if sampling.seed >= 0 else -1)
