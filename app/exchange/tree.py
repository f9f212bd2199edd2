"""From another program's loosely linked nodes to a sound tree with ids that a second import repeats."""

import base64
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from app.attachments import image_attachment
from app.store.outline import excerpt
from app.store.records import Attachment, ChatRecord, Message, PinRecord, is_plausible_time
from app.store.values import Role
from engine.errors import RefusedError

Json = dict[str, Any]


@dataclass(frozen=True)
class Node:
    id: str
    parent: str | None
    message: Message | None  # None: no turn. Its children hang from its parent


@dataclass(frozen=True)
class Imported:
    chat: ChatRecord
    messages: list[Message]  # parents before their children
    character: str = ""  # the name on the card that the chat was played with


def said(
    role: Role, text: str, when: object, reasoning: str = "", files: Iterable[Attachment] = ()
) -> Message | None:
    attachments = tuple(files)
    texts = [text, reasoning, *(part for file in attachments for part in (file.name, file.text))]
    if not all(isinstance(each, str) for each in texts):
        raise TypeError("a message's text is not text")
    if not (text.strip() or reasoning.strip() or attachments):
        return None
    return Message(role, text, reasoning, attachments, id="", created_at=seconds(when))


def seconds(when: object) -> float:
    """From seconds, milliseconds or ISO 8601. 0 if it is not given, or cannot be right."""
    if isinstance(when, str) and when:
        try:
            when = datetime.fromisoformat(when).timestamp()
        except (OSError, OverflowError, ValueError):
            return 0
    value = float(when) if isinstance(when, int | float) else 0
    value = value / 1000 if value > 1e11 else value
    return value if is_plausible_time(value) else 0


def missing_file(name: str) -> Attachment:
    """Stands for a file that a message had, so that the turn stays and the model knows of the gap."""
    return Attachment(f"{name} (not in the export)", "The export did not hold this file in a readable form.")


def image_from(name: str, content: bytes | str) -> Attachment:
    """From a file's bytes or a data URL. An image that is not there, or is damaged, costs no conversation."""
    try:
        data = content if isinstance(content, bytes) else base64.b64decode(content.partition(";base64,")[2])
        return image_attachment(name, data)
    except (ValueError, RefusedError):
        return missing_file(name)


def parents_first(parents: dict[str, str | None]) -> Iterator[str]:
    """Every id once. One whose parent is unknown is a root, and a loop is entered at its first id."""
    children = defaultdict(list)
    for id, parent in parents.items():
        children[parent if parent in parents else None].append(id)
    seen = set()
    for root in [*children[None], *parents]:
        waiting = [root]
        for id in waiting:
            if id not in seen:
                seen.add(id)
                waiting += children[id]
                yield id


def build(
    source: str,
    key: object,
    title: object,
    dates: tuple[object, object],
    nodes: Iterable[Node],
    current: object,
    system_prompt: object = "",
) -> Imported:
    by_id = {node.id: node for node in nodes}
    created, updated = map(seconds, dates)
    chat_id = stable_id(source, key or (title, created, next(iter(by_id), "")))
    messages: list[Message] = []
    kept: dict[object, Message | None] = {}  # for each node, the turn that it or its nearest ancestor became

    def add(node_id: str, message: Message, parent: Message | None) -> Message:
        when = max(message.created_at, parent.created_at if parent else 0) or created
        # Ids that begin alike lie together in the indexes, so a commit rewrites few pages.
        place = {
            "id": chat_id[:8] + stable_id(chat_id, node_id)[8:],
            "chat_id": chat_id,
            "parent_id": parent.id if parent else None,
        }
        messages.append(replace(message, **place, created_at=when, visited_at=when))
        return messages[-1]

    system = said("system", system_prompt, created) if isinstance(system_prompt, str) else None
    top = add("the system prompt", system, None) if system else None
    for id in parents_first({node.id: node.parent for node in by_id.values()}):
        node = by_id[id]
        parent = kept.get(node.parent, top)
        kept[id] = add(id, node.message, parent) if node.message else parent
    if not messages:
        raise ValueError("it has no messages")
    parents = {message.parent_id for message in messages}
    leaves = [message for message in reversed(messages) if message.id not in parents]
    tip = kept.get(current)
    if tip is None or tip.id in parents:
        tip = max(_below(tip, messages, leaves), key=lambda message: message.created_at)
    opening = next((message for message in messages if message.role == "user"), messages[0])
    updated = updated or max(message.created_at for message in messages) or time.time()
    name = " ".join(str(title or "").split()) or excerpt(opening)
    day = datetime.fromtimestamp(created or updated)
    return Imported(ChatRecord(chat_id, name, True, day, updated, tip.id), messages)


def beginning_with(imported: Imported, pin: PinRecord) -> Imported:
    """The chat as if it had been started from the pin."""
    chat = replace(imported.chat, pin_id=pin.id, date=pin.date)
    when = imported.messages[0].created_at
    messages = []
    last_id = None
    for number, message in enumerate(pin.messages):
        place = {"id": stable_id(chat.id, "pinned", number), "chat_id": chat.id, "parent_id": last_id}
        messages.append(replace(message, **place, created_at=when, visited_at=when, pinned=True))
        last_id = messages[-1].id
    messages += [replace(each, parent_id=each.parent_id or last_id) for each in imported.messages]
    return Imported(chat, messages)


def _below(top: Message | None, messages: list[Message], leaves: list[Message]) -> list[Message]:
    inside = {top.id if top else None}
    inside.update(message.id for message in messages if message.parent_id in inside)
    return [leaf for leaf in leaves if leaf.id in inside]


def stable_id(*parts: object) -> str:
    return xxh3_128_hexdigest(repr(parts).encode())
