"""Strips above the composer that say what has changed since the open chat had it: its files, or its pin."""

from collections.abc import Callable, Hashable

from PySide6.QtWidgets import QFrame, QWidget

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.pin_chats import PinChats
from app.control.refreshing import Refreshing
from app.ui.widgets import ElidedLabel, button, column, icon_button, row, tooltip

_MAX_NAMES_IN_TOOLTIP = 30


class ChangeStrips(QWidget):
    def __init__(self, chats: ChatList, drafts: Drafts, refreshing: Refreshing, pin_chats: PinChats) -> None:
        super().__init__()
        self._chats = chats
        self._drafts = drafts
        self._refreshing = refreshing
        self._pin_chats = pin_chats
        self._dismissed: set[Hashable] = set()
        self._files = _Offer("Refresh", refreshing.refresh_chat, self._dismiss)
        self._pin = _Offer("Apply as a branch", lambda: pin_chats.apply(chats.current.chat.id), self._dismiss)
        self.setLayout(column(self._pin, self._files))
        for signal in (chats.list_changed, drafts.readings.changed, drafts.files_changed, refreshing.changed):
            signal.connect(self.refresh)

    def refresh(self) -> None:
        chat_id = self._chats.current.chat.id
        pin = self._pin_chats.unapplied_pin()
        pin_cause = (chat_id, pin.messages[0].id) if pin else None
        files = {} if self._drafts.files_pending else self._refreshing.outdated_in_chat()
        files_cause = (chat_id, *((path, file.digest) for path, file in files.items())) if files else None
        self._pin.hide_unless(pin_cause not in self._dismissed and pin_cause)
        self._files.hide_unless(files_cause not in self._dismissed and files_cause)
        if pin:
            self._pin.say(f"The pin '{pin.name}' has changed.", "The new branch keeps every turn on view.")
        if names := [file.name for file in files.values()]:
            what = f"{len(names):,} files have" if names[1:] else f"{names[0]} has"
            how = "Refresh attaches the new versions to your next message."
            self._files.say(f"{what} changed on disk.", "\n".join([how, *names[:_MAX_NAMES_IN_TOOLTIP]]))
        self.setVisible(bool(self._pin.cause or self._files.cause))

    def _dismiss(self, cause: Hashable) -> None:
        self._dismissed.add(cause)
        self.refresh()


class _Offer(QFrame):
    def __init__(self, verb: str, act: Callable[[], None], dismiss: Callable[[Hashable], None]) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.cause: Hashable = None  # what is on offer
        self._text = ElidedLabel()
        close = icon_button("x", "Dismiss", lambda: dismiss(self.cause))
        line = row(self._text, button(verb, act), close, spacing=10, margins=(12, 7))
        line.setStretch(0, 1)
        self.setLayout(line)

    def hide_unless(self, cause: Hashable) -> None:
        self.cause = cause
        self.setVisible(bool(cause))

    def say(self, text: str, explanation: str) -> None:
        self._text.setText(text)
        self.setToolTip(tooltip(explanation))
