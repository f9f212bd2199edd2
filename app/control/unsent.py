"""Text typed outside the message box, kept as a draft is: in a message's editor, or in a dialog."""

from PySide6.QtCore import QObject, QTimer

from app.control.chat_list import ChatList
from app.control.drafts import SAVE_MILLISECONDS
from app.store.records import PinDraft, pin_draft_id

SYSTEM_PROMPT = "system prompt"  # the key of the edit in Chat settings; any other is a message's id


class Unsent(QObject):
    def __init__(self, chats: ChatList) -> None:
        super().__init__()
        self._chats = chats
        self._pin_drafts = {draft.id: draft for draft in chats.saved.pin_drafts()}
        self._saver = QTimer(self, singleShot=True, interval=SAVE_MILLISECONDS)
        self._saver.timeout.connect(self._save)
        chats.leaving.connect(self._save)

    def edit_of(self, key: str) -> str | None:
        return self._chats.current.chat.edits.get(key)

    def keep_edit(self, chat_id: str, key: str, text: str | None) -> None:
        """None discards it. It is part of its chat, and so is on disk only if that is."""
        conversation = self._chats.find(chat_id)
        if conversation is None or conversation.chat.edits.get(key) == text:
            return
        edits = dict(conversation.chat.edits)
        if text is None:
            del edits[key]
        else:
            edits[key] = text
        conversation.chat = conversation.store.change_later(conversation.chat, edits=edits)
        self._save_soon()

    def pin_draft(self, pin_id: str) -> PinDraft | None:
        """The id of a pin that is still to be made is empty."""
        return self._pin_drafts.get(pin_draft_id(pin_id))

    def keep_pin_draft(self, pin_id: str, draft: PinDraft | None) -> None:
        """None discards it."""
        id = pin_draft_id(pin_id)
        if draft is not None:
            self._pin_drafts[id] = self._chats.saved.change_later(draft, id=id)
        elif self._pin_drafts.pop(id, None):
            self._chats.saved.change_later(PinDraft(id))
        self._save_soon()

    def close(self) -> None:
        self._saver.stop()

    def _save_soon(self) -> None:
        if not self._saver.isActive():  # not put off by further typing
            self._saver.start()

    def _save(self) -> None:
        self._chats.saved.save()
        self._chats.temporary.save()
