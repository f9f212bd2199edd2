"""Copying messages into a chat of their own."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message, new_id


def copy_to_new_chat(
    source: MessageTree, messages: Iterable[Message], tip_id: str | None, title: str
) -> ChatRecord:
    """Parents must come before their children. With the chat's date and settings, the copy is as warm."""
    chat_id = new_id()
    ids: dict[str | None, str] = {}
    copies = []
    for message in messages:
        ids[message.id] = new_id()
        state = "interrupted" if message.state == "streaming" else message.state
        parent_id = ids.get(message.parent_id)
        copies.append(replace(message, id=ids[message.id], chat_id=chat_id, parent_id=parent_id, state=state))
    chat = replace(
        source.chat,
        id=chat_id,
        title=title,
        titled_by_user=True,
        updated_at=time.time(),
        tip_id=ids.get(tip_id),
        starred=False,
        archived=False,
        draft=None,
        edits={ids[id]: text for id, text in source.chat.edits.items() if id in ids},
        is_blank=False,
        scroll_id="",
        approvals=(),
    )
    source.store.add_all([chat, *copies])
    return chat
