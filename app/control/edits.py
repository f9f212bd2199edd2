"""A message's editor: its unsent text is kept, and the chat up to it is read ahead."""

from app.control.drafts import Drafts
from app.control.unsent import Unsent
from app.store.records import Message


class Edits:
    def __init__(self, unsent: Unsent, drafts: Drafts) -> None:
        self._unsent = unsent
        self._drafts = drafts

    def unsent_text(self, message: Message) -> str | None:
        return self._unsent.edit_of(message.id)

    def keep(self, message: Message, text: str | None) -> None:
        """None discards what was kept."""
        self._unsent.keep_edit(message.chat_id, message.id, text)

    def read_ahead(self, message: Message, text: str) -> None:
        if not message.call:
            self._drafts.set_edit(message, text)

    def end(self) -> None:
        self._drafts.end_edit()
