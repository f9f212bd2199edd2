"""Stored messages as the engine takes them."""

from collections.abc import Iterable

from app.store.conversation import Conversation
from app.store.records import ENDPOINT_PREFIX, Message, PinRecord
from engine.chat import Chat, Turn


def turns_of(messages: Iterable[Message]) -> tuple[Turn, ...]:
    """Each file is a turn of its own, ahead of the text, so that an edit of the text reuses it."""
    turns = []
    for message in messages:
        for file in message.attachments:
            text = "" if file.image else f'<file name="{file.name}">\n{file.text}\n</file>'
            turns.append(Turn(message.id, message.role, text, pinned=message.pinned, image=file.image))
        turns.append(
            Turn(message.id, message.role, message.content, message.reasoning, message.pinned, message.edited)
        )
    return tuple(turns)


def chat_of(conversation: Conversation, messages: Iterable[Message]) -> Chat:
    record = conversation.chat
    return Chat(
        record.title or "New chat",
        turns_of(messages),
        record.date,
        record.thinking,
        conversation.library.temporary,
        record.steering,
        record.effort,
    )


def chat_of_pin(pin: PinRecord) -> Chat:
    turns = turns_of(pin.messages)
    return Chat(
        pin.name, turns, pin.date, pin.thinking, effort=pin.effort, from_endpoint=is_from_endpoint(pin)
    )


def is_from_endpoint(pin: PinRecord) -> bool:
    return all(message.id.startswith(ENDPOINT_PREFIX) for message in pin.messages)


def unseen_ids(path: list[Message]) -> set[str]:
    """The messages that the model did not see when it wrote the latest reply on this path."""
    stats = next((message.stats for message in reversed(path) if message.stats), None)
    if stats is None or stats.left_out[0] == stats.left_out[1]:
        return set()
    return {turn.id for turn in turns_of(path)[slice(*stats.left_out)]}
