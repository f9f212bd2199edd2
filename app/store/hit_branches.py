"""Naming the branch to which a hit of a search leads."""

from collections.abc import Iterable

from app.store.message_tree import MessageTree
from app.store.outline import branch_label
from app.store.records import ChatRecord, Message
from app.store.search import Hit
from app.store.store import Store

_LABEL_SOURCE_CHARACTERS = 200


def branches_of(store: Store, hits: Iterable[Hit]) -> dict[str, str]:
    """By the id of each hit's message. One that is on every branch of its chat has no entry."""
    skeletons: dict[str, MessageTree] = {}
    labels = {}
    for hit in hits:
        if not hit.message_id:
            continue
        if hit.chat_id not in skeletons:
            skeletons[hit.chat_id] = _skeleton(store, hit.chat_id)
        tree = skeletons[hit.chat_id]
        is_past_a_fork = any(len(tree.children(each.parent_id)) > 1 for each in tree.path(hit.message_id))
        if is_past_a_fork and (leaf := tree.latest_leaf(hit.message_id)):
            labels[hit.message_id] = branch_label(tree, leaf)
    return labels


def _skeleton(store: Store, chat_id: str) -> MessageTree:
    """The tree without its files and its long texts, which may be megabytes."""
    rows = store.db.execute(
        """select role, substr(content, 1, ?), id, parent_id, visited_at, branch_name
           from messages where chat_id = ? order by created_at, seq""",
        [_LABEL_SOURCE_CHARACTERS, chat_id],
    )
    messages = (
        Message(role, content, id=id, parent_id=parent_id, visited_at=visited_at, branch_name=name)
        for role, content, id, parent_id, visited_at, name in rows
    )
    return MessageTree(store, ChatRecord(chat_id), messages)
