"""How a chat begins, and how one that began with a pin keeps up with it."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message, PinRecord
from app.store.store import Store


def start_chat(
    store: Store, chat: ChatRecord, opening: Sequence[Message], alternatives: Sequence[Message] = ()
) -> MessageTree:
    conversation = MessageTree(store, store.add(chat))
    conversation.append(None, opening, alternatives)
    conversation.change_chat(is_blank=True)
    return conversation


def start_from(store: Store, pin: PinRecord) -> MessageTree:
    """The greeting is the chat's own, so it stays when an edit of the pin is applied."""
    chat = ChatRecord(
        date=pin.date, thinking=pin.thinking, effort=pin.effort, sampling=pin.sampling, pin_id=pin.id
    )
    greetings = [Message("assistant", text) for text in pin.greetings]
    return start_chat(store, chat, [*_copies_of(pin), *greetings[:1]], greetings[1:])


def _copies_of(pin: PinRecord) -> list[Message]:
    return [
        replace(message, pinned=True, stats=None, edited=False, section_name="") for message in pin.messages
    ]
