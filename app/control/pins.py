"""Making, changing and releasing pins."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.control.chat_list import ChatList
from app.control.notices import Notice, Notices
from app.control.preferences import Preferences
from app.control.unsent import Unsent
from app.control.worker import Worker
from app.store.for_engine import pin_command
from app.store.records import Message, PinRecord, new_id, pin_draft_of
from engine.chat import Sampling
from engine.commands import Forget
from engine.events import Event, Failed, Progress, Status


class Pins(QObject):
    changed = Signal()
    erased = Signal()  # text has left a pin, with no Undo on offer

    def __init__(
        self, chats: ChatList, unsent: Unsent, worker: Worker, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__()
        self.unsent = unsent
        self._preferences = preferences
        self._chats = chats
        self._store = chats.saved
        self._worker = worker
        self._notices = notices
        self.all: dict[str, PinRecord] = {}
        self.reading: Progress | None = None
        self.reload()
        worker.broadcast.connect(self._on_event)

    def reload(self) -> None:
        """Read the pins from the store, where the endpoint or an import may have changed them."""
        before = self.all
        self.all = {pin.id: pin for pin in self._store.pins()}
        for pin in self.all.values():
            if pin.id not in before:
                self._send(pin)
        for id in before.keys() - self.all.keys():
            self.unsent.keep_pin_draft(id, None)
            self.erased.emit()
        self.changed.emit()

    @property
    def default_sampling(self) -> Sampling:
        return self._preferences.now.defaults.sampling

    def toggle(self, id: str) -> None:
        """Show or hide its chats."""
        self.all[id] = self._store.change(self.all[id], is_collapsed=not self.all[id].is_collapsed)
        self.changed.emit()

    def set_held(self, id: str, is_held: bool) -> None:
        self.all[id] = self._store.change(self.all[id], is_held=is_held)
        self._worker.submit(pin_command(self.all[id]) if is_held else Forget(frozenset({id})))
        self.changed.emit()

    def create(self, name: str, messages: Sequence[Message], **settings: Any) -> None:
        defaults = self._preferences.now.defaults
        self.add(
            PinRecord(name, tuple(messages), thinking=defaults.thinking, effort=defaults.effort, **settings)
        )

    def pin_up_to(self, message: Message, name: str) -> None:
        conversation = self._chats.current
        chat = conversation.chat
        messages = tuple(replace(each, summary=None) for each in conversation.path(message.id))
        self.add(
            PinRecord(
                name,
                messages,
                date=chat.date,
                thinking=chat.thinking,
                effort=chat.effort,
                sampling=chat.sampling,
            )
        )

    def add(self, pin: PinRecord, new: bool = True) -> None:
        self.all[pin.id] = self._store.add(pin)
        self._send(pin, new)
        self.changed.emit()

    def edit(self, pin: PinRecord, name: str, messages: Sequence[Message], **settings: Any) -> None:
        """Chats already started from the pin have their own copy, and stay as they are."""
        # With new ids, a pin that a program made through the endpoint becomes the user's own.
        own = tuple(replace(message, id=new_id()) for message in messages)
        pin = self._store.revise(self.all.get(pin.id, pin), name=name, messages=own, **settings)
        self.all[pin.id] = pin
        self._send(pin)
        self.changed.emit()
        self.erased.emit()

    def release(self, pin: PinRecord) -> None:
        draft = self.unsent.pin_draft(pin.id)
        self._remove(pin)
        forget = Forget(frozenset({pin.id}))

        def undo() -> None:
            self._store.add_missing([pin])  # an import may have been first
            self.unsent.keep_pin_draft(pin.id, draft)
            self.reload()

        text = f"Released the pin '{pin.name}'."
        self._notices.deleted(text, forget.ids, undo, lambda: self._worker.submit(forget))

    def _send(self, pin: PinRecord, new: bool = False) -> None:
        if pin.is_held:
            self._worker.submit(pin_command(pin, new))

    def _remove(self, pin: PinRecord) -> None:
        self._store.delete([pin])
        del self.all[pin.id]
        self.unsent.keep_pin_draft(pin.id, None)
        self.changed.emit()

    def _take_back(self, pin: PinRecord, why: str) -> None:
        """What was typed for a pin that is refused goes back into the dialog for a new one."""
        first = pin.messages[0]
        if not first.chat_id and self.unsent.pin_draft("") is None:
            self.unsent.keep_pin_draft("", pin_draft_of(pin, first))
        draft = self.unsent.pin_draft("")
        self._remove(pin)

        def keep() -> None:
            self.add(pin, new=False)
            if draft and draft.text == first.content and self.unsent.pin_draft("") == draft:
                self.unsent.keep_pin_draft("", None)

        self._notices.show(Notice(why, "Keep it anyway", keep))

    def _on_event(self, event: Event) -> None:
        match event:
            case Progress(id) if id in self.all:
                self.reading = event
                self.changed.emit()
            case Status() if self.reading:
                self.reading = None
                self.changed.emit()
            case Failed(id, message, refused=True) if id in self.all:
                self._take_back(self.all[id], message)
            case Failed(id, message) if id in self.all:
                self._notices.error(message)
