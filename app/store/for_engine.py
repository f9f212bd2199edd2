"""Stored chats, messages and pins as the engine takes them."""

from collections.abc import Iterable

from app.store.conversion import converted
from app.store.message_tree import MessageTree
from app.store.records import ENDPOINT_PREFIX, ChatRecord, Message, PinRecord
from engine import messages as engine
from engine.chat import Adapter, Chat, Sampling
from engine.commands import Pin


def engine_message(message: Message) -> engine.Message:
    """Its files come ahead of its text, so that an edit of the text reuses them."""
    parts: list[engine.Part] = [
        engine.Image(file.image)
        if file.image
        else engine.Text(f'<file name="{file.name}">\n{file.text}\n</file>')
        for file in message.attachments
    ]
    if message.reasoning:
        parts.append(engine.Reasoning(message.reasoning))
    parts.append(engine.Text(message.content))
    return engine.Message(message.id, message.role, tuple(parts), message.pinned, message.edited)


def engine_messages(messages: Iterable[Message]) -> tuple[engine.Message, ...]:
    return tuple(map(engine_message, messages))


def segment_owners(messages: Iterable[Message]) -> list[str]:
    """The id of each segment's message. A reply's figures count in segments."""
    return [segment.id for segment in engine.segments_of(engine_messages(messages))]


def chat_of(conversation: MessageTree, messages: Iterable[Message]) -> Chat:
    record = conversation.chat
    return Chat(
        record.title or "New chat",
        engine_messages(messages),
        record.date,
        record.thinking,
        conversation.store.temporary,
        tuple(converted(adapter, Adapter) for adapter in record.steering),
        record.effort,
    )


def sampling_of(chat: ChatRecord, default: Sampling) -> Sampling:
    return converted(chat.sampling, Sampling) if chat.sampling else default


def pin_command(pin: PinRecord, new: bool = False, temporary: bool = False) -> Pin:
    chat = Chat(pin.name, engine_messages(pin.messages), pin.date, pin.thinking, temporary, effort=pin.effort)
    return Pin(pin.id, chat, new, from_program=is_from_endpoint(pin))


def is_from_endpoint(pin: PinRecord) -> bool:
    return all(message.id.startswith(ENDPOINT_PREFIX) for message in pin.messages)


def unseen_ids(path: list[Message]) -> set[str]:
    """The messages that the model did not see when it wrote the latest reply on this path."""
    figures = (message.stats for message in reversed(path) if message.stats and message.stats.has_figures)
    stats = next(figures, None)
    if stats is None or stats.left_out[0] == stats.left_out[1]:
        return set()
    return set(segment_owners(path)[slice(*stats.left_out)])
