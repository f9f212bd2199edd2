"""How many tokens some messages come to, for a dialog in which they are being changed."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtCore import QObject, QTimer, Signal

from app.control.models import Models
from app.control.worker import Worker
from app.store.for_engine import engine_messages, engine_tools
from app.store.records import Message, new_id
from app.store.rounds import tools_of
from engine.chat import Chat
from engine.commands import Count
from engine.events import Counted, Event

_PAUSE_MILLISECONDS = 300


class TokenCount(QObject):
    changed = Signal()

    def __init__(self, worker: Worker, models: Models) -> None:
        super().__init__()
        self._worker = worker
        self._models = models
        self._messages: Sequence[Message] = ()
        self._id = ""
        self.tokens = 0  # 0 if there is nothing to count, or no model on this computer to count with
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._ask)
        models.loaded.connect(self._ask)
        worker.broadcast.connect(self._on_event)

    def count(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._pause.start()

    def _ask(self) -> None:
        self._id = new_id()
        if self._messages and self._models.info and not self._models.info.is_remote:
            messages = engine_messages([*self._messages, Message("user", "")])
            tools = engine_tools(tools_of(self._messages))
            self._worker.submit(Count(self._id, Chat("", messages, datetime.now(), tools=tools)))
        else:
            self._set(0)

    def _on_event(self, event: Event) -> None:
        if getattr(event, "id", None) == self._id:
            self._set(event.tokens if isinstance(event, Counted) else 0)

    def _set(self, tokens: int) -> None:
        self.tokens = tokens
        self.changed.emit()
