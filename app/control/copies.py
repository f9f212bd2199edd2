"""Making a chat out of another: a duplicate, or a branch that moves out."""

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.notices import Notices
from app.control.reply_streams import ReplyStreams
from app.store.copying import copy_to_new_chat
from app.store.outline import branch_label
from app.store.records import Message


class Copies:
    def __init__(self, chats: ChatList, drafts: Drafts, replies: ReplyStreams, notices: Notices) -> None:
        self._chats = chats
        self._drafts = drafts
        self._replies = replies
        self._notices = notices

    def duplicate(self, chat_id: str) -> None:
        if source := self._chats.find(chat_id):
            title = f"{source.chat.title or 'New chat'} (copy)"
            self._chats.open(copy_to_new_chat(source, source.every_message(), source.chat.tip_id, title).id)

    def move_branch(self, first: Message) -> None:
        """This message and all that follows it leave the open chat. What led up to it is copied."""
        source = self._chats.current
        before = source.chat
        moving = source.subtree([source.messages[first.id]])
        if any(message.id in self._replies.streams for message in moving):
            self._notices.error(
                "Wait for this branch's reply, or stop it.", before.id, (self._replies.ended,)
            )
            return
        if len(moving) == len(source.messages):
            self._notices.error("This is the whole chat, so there is nothing to move it out of.", before.id)
            return
        leaf = source.latest_leaf(first.id) or first
        name = branch_label(source, leaf)
        made = copy_to_new_chat(source, [*source.path(first.parent_id), *moving], leaf.id, name)
        removed = source.remove(first)
        self._chats.open(made.id)
        self._drafts.read_now()  # the cache is about to forget the branch under its old ids

        def undo() -> None:
            """The new chat stays if it has been used."""
            self._chats.open(before.id)
            current = self._chats.current
            if current.chat.id != before.id or first.parent_id not in (None, *current.messages):
                return
            current.put_back(removed)
            current.change_chat(edits=before.edits | current.chat.edits)
            copy = self._chats.find(made.id)
            if copy and copy.chat.updated_at == made.updated_at and not copy.chat.draft:
                copy.store.delete([copy.chat, *copy.every_message()])
            self._chats.view(before.tip_id)

        self._chats.offer_undo(f"Moved '{name}' into this new chat.", before.id, removed, undo)
