"""The chats as a list: which one is open, and making, filing and deleting them."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from PySide6.QtCore import QObject, Signal

from app.control.notices import Notices
from app.control.preferences import Preferences
from app.control.reply_streams import ReplyStreams
from app.control.worker import Worker
from app.store.message_tree import MessageTree
from app.store.openings import start_chat, start_from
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
        notices.set_chat(self.current.chat.id)
        replies.titled.connect(self._on_titled)
        replies.ended.connect(self._on_reply_ended)

    @property
    def pin_name(self) -> str:
        """Of the pin that the open chat was started from, unless it has been released."""
        return self.saved.pin_name(self.current.chat.pin_id)

    def find(self, id: str) -> MessageTree | None:
        if conversation := self._in_use(id):
            return conversation
        for store in (self.saved, self.temporary):
            if chat := store.chat(id):
                return MessageTree(store, chat)
        return None

    def open(self, id: str) -> None:
        if id != self.current.chat.id and (conversation := self.find(id)):
            self._show(conversation)

    def new(self, pin: PinRecord | None = None, temporary: bool = False, folder_id: str = "") -> None:
        self._show(self._create(self.temporary if temporary else self.saved, pin, folder_id))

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

    def change_saved(self, ids: Sequence[str], **changes: Any) -> None:
        """Without loading their messages. Temporary chats among them are passed over."""
        for chat in filter(None, map(self.saved.chat, ids)):
            if conversation := self._in_use(chat.id):
                conversation.change_chat(**changes)
            else:
                self.saved.change_later(chat, **changes, is_blank=False)
        self.saved.save()
        self.list_changed.emit()

    def rename(self, id: str, title: str) -> None:
        self.change(id, title=title, titled_by_user=True)

    def delete(self, *ids: str) -> None:
        """One Undo brings them all back."""
        if not (conversations := list(filter(None, map(self.find, ids)))):
            return
        for stream in [stream for id in ids for stream in self._replies.of(id)]:
            self._replies.abandon(stream.message.id)
        if self.current in conversations:
            self.new()
        records: dict[Store, list[ChatRecord | Message]] = defaultdict(list)
        for conversation in conversations:
            records[conversation.store] += [conversation.chat, *conversation.every_message()]
        for store, deleted in records.items():
            store.delete(deleted)
        self.list_changed.emit()
        first = conversations[0].chat

        def undo() -> None:
            for store, deleted in records.items():
                store.add_missing(deleted)  # an import may have been first
            self.open(first.id)

        what = f"{len(conversations):,} chats" if conversations[1:] else f"'{first.title or 'New chat'}'"
        self.offer_undo(f"Deleted {what}.", first.id, list(chain(*records.values())), undo)

    def remove_message(self, conversation: MessageTree, message: Message) -> list[Message]:
        """Delete a message, all that follows it, and a title that came from them."""
        title = title_without(conversation, message)
        if title == conversation.chat.title:
            return conversation.remove(message)
        self._retitled.add(conversation.chat.id)
        return conversation.remove(message, title=title, titled_by_user=False)

    def offer_undo(
        self, text: str, id: str, deleted: Sequence[ChatRecord | Message], undo: Callable[[], None]
    ) -> None:
        """The cache and the backups keep a chat's messages for as long as their deletion can be undone."""
        forget = Forget(frozenset(record.id for record in deleted))
        self._notices.deleted(text, forget.ids | {id}, undo, confirm=lambda: self._worker.submit(forget))

    def _in_use(self, id: str) -> MessageTree | None:
        """A chat in use has one MessageTree, which all who change it share."""
        if id == self.current.chat.id:
            return self.current
        return next((stream.conversation for stream in self._replies.of(id)), None)

    def _create(self, store: Store, pin: PinRecord | None = None, folder_id: str = "") -> MessageTree:
        if pin:
            return start_from(store, pin)
        defaults = self._preferences.now.defaults
        chat = ChatRecord(thinking=defaults.thinking, effort=defaults.effort, folder_id=folder_id)
        opening = [Message("system", defaults.system_prompt)] if defaults.system_prompt.strip() else []
        return start_chat(store, chat, opening)

    def _show(self, conversation: MessageTree) -> None:
        self.leaving.emit()
        left = self.current
        self.current = conversation
        if left.is_unused and left.chat.id not in self.awaiting_files:
            with suppress(sqlite3.OperationalError):  # on a full disk it stays in the list
                left.store.discard(left.chat)
        self._remember()
        self._notices.set_chat(conversation.chat.id)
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
