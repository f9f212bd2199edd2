"""Making, changing and releasing pins."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from app.control.chats import Chats
from app.control.notices import Notice, Notices
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.store.records import Message, PinRecord
from app.store.turns import chat_of_pin
from engine.commands import Forget, Pin
from engine.events import Event, Failed, Progress, Status


class Pins(QObject):
    changed = Signal()

    def __init__(self, chats: Chats, worker: Worker, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._preferences = preferences
        self._chats, self._library, self._worker, self._notices = chats, chats.saved, worker, notices
        self.all: dict[str, PinRecord] = {}
        self.reading: Progress | None = None
        self.reload()
        worker.told.connect(self._on_event)

    def reload(self) -> None:
        """Also after the endpoint or an import has changed them."""
        before, self.all = self.all, {pin.id: pin for pin in self._library.pins()}
        for pin in self.all.values():
            if pin.id not in before:
                self._worker.send(Pin(pin.id, chat_of_pin(pin)))
        self.changed.emit()

    def create(self, name: str, messages: Sequence[Message]) -> None:
        defaults = self._preferences.now.defaults
        self.add(PinRecord(name, tuple(messages), thinking=defaults.thinking, effort=defaults.effort))

    def pin_up_to(self, message: Message, name: str) -> None:
        conversation = self._chats.current
        chat = conversation.chat
        messages = tuple(conversation.path(message.id))
        self.add(PinRecord(name, messages, date=chat.date, thinking=chat.thinking, effort=chat.effort))

    def add(self, pin: PinRecord, new: bool = True) -> None:
        self.all[pin.id] = self._library.add(pin)
        self._worker.send(Pin(pin.id, chat_of_pin(pin), new))
        self.changed.emit()

    def edit(self, pin: PinRecord, name: str, messages: Sequence[Message]) -> None:
        """Chats already started from the pin have their own copy, and stay as they are."""
        pin = self.all[pin.id] = self._library.change(pin, name=name, messages=tuple(messages))
        self._worker.send(Pin(pin.id, chat_of_pin(pin)))
        self.changed.emit()

    def release(self, pin: PinRecord) -> None:
        self._remove(pin)
        forget = Forget(frozenset({pin.id}))
        self._notices.deleted(
            f"Released the pin '{pin.name}'.",
            lambda: self.add(pin, new=False),
            lambda: self._worker.send(forget),
        )

    def _remove(self, pin: PinRecord) -> None:
        self._library.delete([pin])
        del self.all[pin.id]
        self.changed.emit()

    def _on_event(self, event: Event) -> None:
        match event:
            case Progress(id) if id in self.all:
                self.reading = event
                self.changed.emit()
            case Status() if self.reading:
                self.reading = None
                self.changed.emit()
            case Failed(id, message, refused) if id in self.all and refused:
                pin = self.all[id]
                self._remove(pin)
                self._notices.show(Notice(message, "Keep it anyway", lambda: self.add(pin, new=False)))
            case Failed(id, message) if id in self.all:
                self._notices.error(message)
