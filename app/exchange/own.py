"""Branchline's own JSON: an array of chats, pins and folders, each as it is stored."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from app.exchange.tree import Imported, Json
from app.store.message_tree import MessageTree
from app.store.records import ChatFolder, ChatRecord, Message, PinRecord, is_plausible_time

FORMAT = 3


def encode(
    conversations: Iterable[MessageTree], pins: Iterable[PinRecord], folders: Iterable[ChatFolder]
) -> Iterator[bytes]:
    chats = (
        {"chat": replace(each.chat, approvals=()), "messages": each.every_message()} for each in conversations
    )
    separator = b"[\n"
    for items in (chats, ({"pin": pin} for pin in pins), ({"folder": folder} for folder in folders)):
        for item in items:
            yield separator + msgspec.json.encode({"branchline": FORMAT, **item})
            separator = b",\n"
    yield b"[]\n" if separator == b"[\n" else b"\n]\n"


def recognises(value: Json) -> bool:
    return "branchline" in value


def read(value: Json) -> Imported | PinRecord | ChatFolder:
    if value["branchline"] not in range(1, FORMAT + 1):
        raise ValueError("it was written by a newer Branchline")
    if "folder" in value:
        return msgspec.convert(value["folder"], ChatFolder)
    if "pin" in value:
        pin = msgspec.convert(value["pin"], PinRecord)
        if not pin.messages:
            raise ValueError("the pin has no messages")
        return replace(pin, messages=tuple(map(_taken_in, pin.messages)))
    chat = msgspec.convert(value["chat"], ChatRecord)
    messages = msgspec.convert(value["messages"], list[Message])
    if not is_plausible_time(chat.updated_at):
        raise ValueError("its time is out of range")
    seen: set[str | None] = {None}
    for message in messages:
        if message.chat_id != chat.id or message.id in seen or message.parent_id not in seen:
            raise ValueError("its messages do not form a tree")
        seen.add(message.id)
    if chat.tip_id not in seen:
        raise ValueError("its message on view is missing")
    return Imported(replace(chat, approvals=()), list(map(_taken_in, messages)))


def _taken_in(message: Message) -> Message:
    """Its tools lead to no server until the user chooses them here."""
    if (message.role == "tool") != (message.call is not None):
        raise ValueError("a call and its result do not belong together")
    tools = tuple(replace(tool, server_id="") for tool in message.tools)
    return replace(
        message, tools=tools, state="interrupted" if message.state == "streaming" else message.state
    )
