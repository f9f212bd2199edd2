"""Keeping the summaries that the engine writes for the open chat, and what the user does with them."""

from msgspec.structs import replace
from PySide6.QtCore import QObject

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.worker import Worker
from app.store.shortening import takes_summaries
from app.store.values import SummaryRecord
from engine.events import Event, Summarized


class Summaries(QObject):
    def __init__(self, chats: ChatList, drafts: Drafts, worker: Worker) -> None:
        super().__init__()
        self._chats = chats
        self._drafts = drafts
        worker.broadcast.connect(self._on_event)

    def edit(self, reply_id: str, text: str) -> None:
        self._change(reply_id, text=text, is_edited=True)

    def set_refused(self, reply_id: str, is_refused: bool) -> None:
        self._change(reply_id, is_refused=is_refused)

    def _change(self, reply_id: str, **changes: object) -> None:
        conversation = self._chats.current
        reply = conversation.messages.get(reply_id)
        if reply and reply.summary:
            conversation.change(reply_id, summary=replace(reply.summary, **changes))
            self._chats.announce_path()
            self._drafts.read_now()

    def _on_event(self, event: Event) -> None:
        """If the user has moved on meanwhile, the engine tells of it again when they come back."""
        if not isinstance(event, Summarized):
            return
        conversation = self._chats.current
        summary = event.summary
        reply = conversation.messages.get(summary.reply_id)
        if reply is None or reply.summary or reply.state == "streaming":
            return
        path = conversation.path(reply.id)
        if takes_summaries(path):
            replaces = [message.id for message in path].index(summary.last_replaced_id) + 1
            conversation.change(reply.id, summary=SummaryRecord(summary.text, replaces))
            self._chats.announce_path()
