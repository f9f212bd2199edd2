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


def begins_with(path: Sequence[Message], pin: PinRecord) -> bool:
    return list(map(_what_is_read, _opening_of(path))) == list(map(_what_is_read, pin.messages))


def lacks_edit(conversation: MessageTree, pin: PinRecord) -> bool:
    """Whether no branch begins with the pin as it is now. A beginning that the user rewrote lacks nothing."""
    opening = _opening_of(conversation.on_view)
    if not opening or any(message.edited or not message.pinned for message in opening):
        return False
    ends: list[str | None] = [None]  # of the branches that agree with the pin so far
    for wanted in map(_what_is_read, pin.messages):
        ends = [each.id for id in ends for each in conversation.children(id) if _what_is_read(each) == wanted]
    return not ends


def apply_pin(conversation: MessageTree, pin: PinRecord) -> None:
    """View a new branch that has the pin as it is now, and then the chat's own turns."""
    path = conversation.on_view
    opening = _opening_of(path)
    if opening:
        conversation.rewrite({each.id: [] for each in opening} | {opening[0].id: _copies_of(pin)})
    elif path:
        conversation.rewrite({path[0].id: [*_copies_of(pin), path[0]]})
    else:
        conversation.append(None, _copies_of(pin))


def _opening_of(path: Sequence[Message]) -> Sequence[Message]:
    """Up to the last message that came from the pin, or that took the place of its system prompt."""
    ends = [end for end, each in enumerate(path, 1) if each.pinned or (end == 1 and each.role == "system")]
    return path[: max(ends, default=0)]


def _what_is_read(message: Message) -> object:
    files = [(each.name, each.text, each.image) for each in message.attachments]
    return message.role, message.content, files, message.tools, message.call


def _copies_of(pin: PinRecord) -> list[Message]:
    return [
        replace(message, pinned=True, stats=None, edited=False, section_name="") for message in pin.messages
    ]
