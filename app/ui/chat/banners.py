"""Strips above the composer: a notice, a model on its way, a file being read, a branch about to begin."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.exchange import Exchange
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.ui.chat.changes import ChangeStrips
from app.ui.dialogs.simple import show_text
from app.ui.widgets import ElidedLabel, Item, Meter, button, column, empty, frame, icon_button, label, row

_MAX_CHARACTERS = 600


class Banners(QWidget):
    def __init__(self, *strips: "Strip", branching: "BranchingStrip") -> None:
        super().__init__()
        self.branching = branching
        self.setLayout(column(*strips, branching))
        for strip in (*strips, branching):
            strip.refresh()  # only now, since a widget that is shown without a parent opens as a window


class NoticeStrip(QWidget):
    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self._notices = notices
        self._shown: Notice | None = None
        self._holder = column()
        self.setLayout(self._holder)
        notices.changed.connect(self.refresh)

    def refresh(self) -> None:
        notice = self._notices.current
        self.setVisible(notice is not None)
        if notice is self._shown:
            return
        self._shown = notice
        empty(self._holder)
        if notice is None:
            return
        text = label(notice.text[:_MAX_CHARACTERS], wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        offered = [(notice.action, notice.act), *notice.more]
        actions = [button(name, partial(self._perform, act)) for name, act in offered if act]
        close = icon_button("x", "Dismiss", lambda: self._notices.show(None))
        strip = _strip("error" if notice.is_error else "notice", text, *actions, close)
        self._holder.addWidget(strip)
        strip.show()  # a layout would wait for the next turn of the event loop

    def _perform(self, act: Callable[[], object]) -> None:
        self._notices.show(None)
        act()


class ProgressStrip(QWidget):
    def __init__(self, name: str, stop: Callable[[], None]) -> None:
        super().__init__()
        self._text = ElidedLabel()
        self._meter = Meter(name)
        self.setLayout(column(_strip("notice", column(self._text, self._meter), button("Stop", stop))))

    def show_progress(self, text: str, fraction: float) -> None:
        """Hidden without a text."""
        self.setVisible(bool(text))
        self._text.setText(text)
        self._meter.fill(fraction)


class LoadStrip(ProgressStrip):
    def __init__(self, models: Models) -> None:
        super().__init__("Loading the model", models.cancel)
        self._models = models
        models.changed.connect(self.refresh)

    def refresh(self) -> None:
        if progress := self._models.progress:
            self.show_progress(progress.label, progress.fraction)
        else:
            self.hide()


class ImportStrip(ProgressStrip):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__("Importing", exchange.stop)
        self._exchange = exchange
        exchange.changed.connect(self.refresh)
        exchange.skipped_wanted.connect(lambda text: show_text(self, "Skipped", text))

    def refresh(self) -> None:
        name = self._exchange.importing
        self.show_progress(f"Importing {name}" if name else "", self._exchange.fraction)


class ReadingStrip(ProgressStrip):
    def __init__(self, chats: ChatList, drafts: Drafts) -> None:
        super().__init__("Reading the files", drafts.stop_reading)
        self._chats = chats
        self._readings = drafts.readings
        chats.opened.connect(self.refresh)
        drafts.readings.progressed.connect(self.refresh)

    def refresh(self) -> None:
        self.show_progress(*self._readings.progress(self._chats.current.chat.id))


class BranchingStrip(QWidget):
    def __init__(self, chats: ChatList) -> None:
        super().__init__()
        self._chats = chats
        text = label("Your next message starts a new branch from here.", wrap=True)
        self.setLayout(column(_strip("notice", text, button("Cancel", chats.cancel_branch))))
        chats.path_changed.connect(self.refresh)

    def refresh(self) -> None:
        conversation = self._chats.current
        self.setVisible(bool(conversation.children(conversation.chat.tip_id)))


Strip = NoticeStrip | LoadStrip | ImportStrip | ReadingStrip | ChangeStrips


def unsent_strip(text: str, discard: Callable[[], None], *buttons: Item) -> QFrame:
    """Says that something typed earlier was kept."""
    return _strip("notice", label(text, wrap=True), *buttons, button("Discard", discard))


def _strip(style: str, *items: Item) -> QFrame:
    line = row(*items, spacing=10, margins=(12, 7))
    line.setStretch(0, 1)
    return frame(style, line)
