"""The chats as a list: which one is open, and making, filing and deleting them."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.control.notices import Notices
from app.control.preferences import Preferences
from app.control.reply_streams import ReplyStreams
from app.control.worker import Worker
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message, PinRecord
from app.store.store import Store
from app.store.titles import title_without
from engine.commands import Forget


class ChatList(QObject):
    list_changed = Signal()
    leaving = Signal()
    opened = Signal()
    path_changed = Signal(str)  # other messages are on view; the id of one to bring into sight, if any

    def __init__(
        self, store: Store, worker: Worker, replies: ReplyStreams, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__()
        self.saved = store
        self.temporary = Store(None)
        self._worker = worker
        self._replies = replies
        self._preferences = preferences
        self._notices = notices
        self.awaiting_files: set[str] = set()  # the ids of chats for which a file is being read
        self.unfolded: set[str] = set()  # the ids of the folds whose replies each have a row
        # A title that is on its way to one of these chats may come from deleted words, so it is ignored.
        self._retitled: set[str] = set()
        store.mark_interrupted()
        last = store.chat(preferences.now.chat_id)
        self.current = MessageTree(store, last) if last else self._create(store)
        self._remember()
        replies.titled.connect(self._on_titled)
        replies.ended.connect(self._on_reply_ended)

    def find(self, id: str) -> MessageTree | None:
        """A chat in use has one MessageTree, which all who change it share."""
        if id == self.current.chat.id:
            return self.current
        if streams := self._replies.of(id):
            return streams[0].conversation
        for store in (self.saved, self.temporary):
            if chat := store.chat(id):
                return MessageTree(store, chat)
        return None

    def open(self, id: str) -> None:
        if id != self.current.chat.id and (conversation := self.find(id)):
            self._show(conversation)

    def new(self, pin: PinRecord | None = None, temporary: bool = False) -> None:
        self._show(self._create(self.temporary if temporary else self.saved, pin))

    def view(self, tip_id: str | None) -> None:
        self.current.view(tip_id)
        self.announce_path()

    def go_to(self, message_id: str) -> None:
        """Show a message, on the branch through it that was looked at last."""
        if message_id in self.current.messages and (leaf := self.current.latest_leaf(message_id)):
            self.current.view(leaf.id)
            self.announce_path(message_id)

    def cancel_branch(self) -> None:
        """Go back to the end of the branch from which a new one was about to start."""
        if leaf := self.current.latest_leaf(self.current.chat.tip_id):
            self.view(leaf.id)

    def toggle_fold(self, fold_id: str) -> None:
        self.unfolded ^= {fold_id}
        self.list_changed.emit()

    def reload(self) -> None:
        self.current.catch_up()
        self.current.chat = self.current.store.chat(self.current.chat.id) or self.current.chat
        self.announce_path()

    def announce_path(self, focus_id: str = "") -> None:
        self.path_changed.emit(focus_id)
        self.list_changed.emit()

    def change(self, id: str, **changes: Any) -> None:
        if conversation := self.find(id):
            conversation.change_chat(**changes)
            self.list_changed.emit()

    def rename(self, id: str, title: str) -> None:
        self.change(id, title=title, titled_by_user=True)

    def delete(self, id: str) -> None:
        if (conversation := self.find(id)) is None:
            return
        for stream in self._replies.of(id):
            self._replies.abandon(stream.message.id)
        if conversation is self.current:
            self.new()
        store = conversation.store
        chat = conversation.chat
        messages = conversation.every_message()
        store.delete([chat, *messages])
        self.list_changed.emit()

        def undo() -> None:
            store.add_missing([chat, *messages])  # an import may have been first
            self.open(id)

        self.offer_undo(f"Deleted '{chat.title or 'New chat'}'.", id, messages, undo)

    def remove_message(self, conversation: MessageTree, message: Message) -> list[Message]:
        """Delete a message, all that follows it, and a title that came from them."""
        title = title_without(conversation, message)
        if title == conversation.chat.title:
            return conversation.remove(message)
        self._retitled.add(conversation.chat.id)
        return conversation.remove(message, title=title, titled_by_user=False)

    def offer_undo(self, text: str, id: str, deleted: Sequence[Message], undo: Callable[[], None]) -> None:
        """The cache and the backups keep a chat's messages for as long as their deletion can be undone."""
        forget = Forget(frozenset(message.id for message in deleted))
        self._notices.deleted(text, forget.ids | {id}, undo, confirm=lambda: self._worker.submit(forget))

    def _create(self, store: Store, pin: PinRecord | None = None) -> MessageTree:
        defaults = self._preferences.now.defaults
        if pin:
            chat = ChatRecord(date=pin.date, thinking=pin.thinking, effort=pin.effort)
            opening = [replace(message, pinned=True, stats=None, edited=False) for message in pin.messages]
        else:
            chat = ChatRecord(thinking=defaults.thinking, effort=defaults.effort)
            opening = [Message("system", defaults.system_prompt)] if defaults.system_prompt.strip() else []
        conversation = MessageTree(store, store.add(chat))
        conversation.append(None, opening)
        conversation.change_chat(is_blank=True)
        return conversation

    def _show(self, conversation: MessageTree) -> None:
        self.leaving.emit()
        left = self.current
        self.current = conversation
        if left.is_unused and left.chat.id not in self.awaiting_files:
            with suppress(sqlite3.OperationalError):  # on a full disk it stays in the list
                left.store.discard(left.chat)
        self._remember()
        self.opened.emit()
        self.announce_path()

    def _remember(self) -> None:
        if not self.current.store.temporary:
            self._preferences.change(chat_id=self.current.chat.id)

    def _on_reply_ended(self, conversation: MessageTree) -> None:
        self._retitled.discard(conversation.chat.id)
        self.list_changed.emit()

    def _on_titled(self, id: str, title: str) -> None:
        if id in self._retitled:
            return
        if (conversation := self.find(id)) and not conversation.chat.titled_by_user:
            self.change(id, title=title)
