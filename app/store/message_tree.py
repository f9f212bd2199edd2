"""One chat's tree of messages, in memory. Every change is written through at once."""

import time
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from app.store.records import ChatRecord, Message, new_id
from app.store.store import Store

# Changing these leaves a blank chat blank. Unsent text keeps a chat only for as long as it is there.
_PASSING_FIELDS = {"tip_id", "visited_at", "draft", "is_blank", "scroll_id", "scroll_offset"}
_SIBLING_GAP_SECONDS = 1e-6  # siblings are ordered by their times


class MessageTree:
    def __init__(self, store: Store, chat: ChatRecord, messages: Iterable[Message] | None = None) -> None:
        """Its messages are read from the store, unless they are given."""
        self.store = store
        self.chat = chat
        self.messages: dict[str, Message] = {}
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for message in store.messages(chat.id) if messages is None else messages:
            self._link(message)
        self._mend_tip(None)

    def path(self, tip_id: str | None) -> list[Message]:
        path = []
        while tip_id is not None:
            path.append(self.messages[tip_id])
            tip_id = path[-1].parent_id
        return path[::-1]

    @property
    def on_view(self) -> list[Message]:
        return self.path(self.chat.tip_id)

    @property
    def is_unused(self) -> bool:
        """Whether nothing of the user's would be lost with it."""
        return self.chat.is_blank and not self.chat.draft and not self.chat.edits

    @property
    def model_names(self) -> set[str]:
        """Of the models that have replied, on any branch."""
        return {message.stats.model for message in self.messages.values() if message.stats} - {""}

    def children(self, id: str | None) -> list[Message]:
        """Oldest first. The children of None are the first messages."""
        return [self.messages[child] for child in self._children.get(id, ())]

    def subtree(self, tops: Sequence[Message]) -> list[Message]:
        """Parents before their children."""
        found = list(tops)
        for message in found:
            found += self.children(message.id)
        return found

    def every_message(self) -> list[Message]:
        return self.subtree(self.children(None))

    def leaves(self) -> list[Message]:
        """The ends of the branches, oldest branch first."""
        leaves = [message for message in self.messages.values() if not self._children.get(message.id)]
        return sorted(leaves, key=lambda leaf: self.own_part(leaf)[0].created_at)

    def own_part(self, leaf: Message) -> list[Message]:
        """The messages of a branch since its last fork."""
        part = [leaf]
        while (parent := part[-1].parent_id) is not None and len(self._children[parent]) == 1:
            part.append(self.messages[parent])
        return part[::-1]

    def run_from(self, top: Message, breaks: Container[str]) -> list[Message]:
        """Down to the next fork or leaf, or to one of these messages."""
        ids = [top.id]
        while len(below := self._children.get(ids[-1], ())) == 1 and ids[-1] not in breaks:
            ids += below
        return [self.messages[id] for id in ids]

    def latest_leaf(self, id: str | None) -> Message | None:
        """The branch through this message that was looked at last."""
        below = self.subtree([self.messages[id]] if id else self.children(None))
        leaves = (message for message in below if not self._children.get(message.id))
        return max(leaves, key=lambda leaf: leaf.visited_at, default=None)

    def change_chat(self, **changes: Any) -> None:
        if self.chat.is_blank and _alters(self.chat, changes):
            changes["is_blank"] = False
        self.chat = self.store.change(self.chat, **changes)

    def change(self, id: str, **changes: Any) -> None:
        if self.chat.is_blank and _alters(self.messages[id], changes):
            self.change_chat(is_blank=False)
        self.messages[id] = self.store.change(self.messages[id], **changes)

    def view(self, tip_id: str | None) -> None:
        self.change_chat(tip_id=tip_id)
        if tip_id:
            self.change(tip_id, visited_at=time.time())

    def append(
        self, parent_id: str | None, messages: Iterable[Message], alternatives: Iterable[Message] = ()
    ) -> list[Message]:
        """Add a chain of new messages and view it. If the parent has children, this is a new branch.

        The alternatives become later siblings of the chain's last message. All that was added is returned.
        """
        now = time.time()
        chain = [replace(message, created_at=now) for message in messages]
        return self._add(parent_id, chain, alternatives, self._name_holder(parent_id))

    def insert_after(self, id: str, messages: Iterable[Message]) -> list[Message]:
        """Put a chain between a message and what follows it. The view goes along only if it ended there."""
        tip_id = self.chat.tip_id
        followers = self.children(id)
        added = self.append(id, messages)
        for follower in followers:
            self._children[id].remove(follower.id)
            self._children[added[-1].id].append(follower.id)
            self.change(follower.id, parent_id=added[-1].id)
        if tip_id != id:
            self.view(tip_id)
        return added

    def retry(self, reply: Message, first: Message, alternatives: Iterable[Message] = ()) -> list[Message]:
        """Add other attempts at a reply. If it ends a named branch, the name goes along with the story.

        The question keeps the name too, which tells `append` that whichever attempt is continued may take it.
        """
        holder = self._name_holder(reply.id)
        added = self._add(reply.parent_id, [replace(first, created_at=time.time())], alternatives, holder)
        if reply.parent_id and added[0].branch_name:
            self.change(reply.parent_id, branch_name=added[0].branch_name)
        return added

    def rewrite(self, changes: Mapping[str, Sequence[Message]]) -> list[Message]:
        """View a copy of the branch on view, in which each of these messages has made way for its list.

        The copy starts at the first change. It takes the branch's name, and no reply that is being written.
        """
        path = self.on_view
        start = next(index for index, message in enumerate(path) if message.id in changes)
        now = time.time()
        chain: list[Message] = []
        for message in path[start:]:
            if message.id in changes:
                chain += [replace(new, created_at=now) for new in changes[message.id]]
            elif message.state != "streaming":
                chain.append(_copy(message))
        chain[:1] = [
            replace(first, created_at=now) for first in chain[:1]
        ]  # it is the latest of its siblings
        return self._add(path[start].parent_id, chain, (), path[-1] if chain else None)

    def take_name(self, reply_id: str) -> None:
        """The story goes on from this one of several attempts."""
        holder = self._name_holder(reply_id)
        if holder and holder.id != reply_id:
            self.change(reply_id, branch_name=holder.branch_name)
            self.change(holder.id, branch_name="")

    def remove(self, message: Message, **chat_changes: Any) -> list[Message]:
        """Delete a message and all that follows it, with their unsent edits. `put_back` undoes this."""
        removed = self.subtree([self.messages[message.id]])
        ids = {each.id for each in removed}
        edits = {id: text for id, text in self.chat.edits.items() if id not in ids}
        with self.store.atomic():
            self.store.delete(removed)
            chat = self.store.change(self.chat, edits=edits, is_blank=False, **chat_changes)
        self.chat = chat
        self._children[message.parent_id].remove(message.id)
        for each in removed:
            del self.messages[each.id]
            self._children.pop(each.id, None)
        self._mend_tip(message.parent_id)
        self.view(self.chat.tip_id)
        return removed

    def put_back(self, removed: Sequence[Message]) -> None:
        self.store.add_missing(removed)  # an import may have been first
        self.catch_up()

    def catch_up(self) -> None:
        """Take in the stored messages that were added from elsewhere."""
        for message in self.store.messages(self.chat.id):
            if message.id not in self.messages:
                self._link(message)
        for siblings in self._children.values():
            siblings.sort(key=lambda id: self.messages[id].created_at)

    def _add(
        self,
        parent_id: str | None,
        chain: Sequence[Message],
        alternatives: Iterable[Message],
        holder: Message | None,
    ) -> list[Message]:
        """The chain takes over the name that the holder has."""
        now = time.time()
        name = holder.branch_name if holder else ""
        added: list[Message] = []
        tip_id = parent_id
        for message in chain:
            place = {"id": new_id(), "chat_id": self.chat.id, "parent_id": tip_id}
            added.append(replace(message, **place, visited_at=now, branch_name=name))
            tip_id = added[-1].id
        for number, message in enumerate(alternatives, 1):
            place = {"id": new_id(), "chat_id": self.chat.id, "parent_id": added[-1].parent_id}
            added.append(replace(message, **place, created_at=now + number * _SIBLING_GAP_SECONDS))
        with self.store.atomic():
            self.store.add_all(added)
            chat = self.store.change(self.chat, tip_id=tip_id, updated_at=now, is_blank=False)
        self.chat = chat
        for message in added:
            self._link(message)
        if name and holder and holder.id != parent_id:
            self.change(holder.id, branch_name="")
        return added

    def _name_holder(self, leaf_id: str | None) -> Message | None:
        """Which has the name of the story that goes on from here: this message, or another attempt at it."""
        if leaf_id is None or self._children.get(leaf_id):
            return None
        leaf = self.messages[leaf_id]
        if leaf.branch_name or leaf.parent_id is None:
            return leaf
        name = self.messages[leaf.parent_id].branch_name
        attempts = [each for each in self.children(leaf.parent_id) if not self._children.get(each.id)]
        return next((each for each in attempts if name and each.branch_name == name), None)

    def _mend_tip(self, near_id: str | None) -> None:
        if self.chat.tip_id and self.chat.tip_id not in self.messages:
            leaf = self.latest_leaf(near_id)
            self.chat = replace(self.chat, tip_id=leaf.id if leaf else None)

    def _link(self, message: Message) -> None:
        self.messages[message.id] = message
        self._children[message.parent_id].append(message.id)


def _copy(message: Message) -> Message:
    """Its figures lose the parts that count the messages before it, which may be other ones now."""
    stats = message.stats and replace(message.stats, left_out=(0, 0), miss=None, miss_turn=0)
    return replace(message, stats=stats, section_name="", summary=None)


def _alters(record: ChatRecord | Message, changes: dict[str, Any]) -> bool:
    return any(getattr(record, name) != changes[name] for name in changes.keys() - _PASSING_FIELDS)
