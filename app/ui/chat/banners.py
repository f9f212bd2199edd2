"""Strips above the composer: a notice, a model on its way, a file being read, a branch about to begin."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from app.control.workspace import Workspace
from app.ui.dialogs.simple import show_text
from app.ui.widgets import ElidedLabel, Item, Meter, button, column, empty, frame, icon_button, label, row

_MAX_CHARACTERS = 600


class Banners(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._notice = column()
        self._loading = ProgressStrip("Loading the model", workspace.models.cancel)
        self._importing = ProgressStrip("Importing", workspace.exchange.stop)
        self._reading = ProgressStrip("Reading the files", workspace.drafts.stop_reading)
        text = label("Your next message starts a new branch from here.", wrap=True)
        self.branching = _strip("notice", text, button("Cancel", self.cancel_branch))
        self.setLayout(column(self._notice, self._loading, self._importing, self._reading, self.branching))
        workspace.notices.changed.connect(self._show_notice)
        workspace.exchange.changed.connect(self._refresh)
        workspace.exchange.skipped_wanted.connect(lambda text: show_text(self, "Skipped", text))
        workspace.models.changed.connect(self._refresh)
        workspace.chats.path_changed.connect(self._refresh)
        workspace.chats.opened.connect(self._show_reading)
        workspace.drafts.readings.progressed.connect(self._show_reading)
        self._show_notice()
        self._show_reading()
        self._refresh()

    def cancel_branch(self) -> None:
        chats = self._workspace.chats
        if leaf := chats.current.latest_leaf(chats.current.chat.tip_id):
            chats.view(leaf.id)

    def _refresh(self) -> None:
        conversation, progress = self._workspace.chats.current, self._workspace.models.progress
        self.branching.setVisible(bool(conversation.children(conversation.chat.tip_id)))
        self._loading.show_progress(*((progress.label, progress.fraction) if progress else ("", 0)))
        exchange = self._workspace.exchange
        self._importing.show_progress(
            exchange.importing and f"Importing {exchange.importing}", exchange.fraction
        )

    def _show_reading(self) -> None:
        chat_id = self._workspace.chats.current.chat.id
        self._reading.show_progress(*self._workspace.drafts.readings.progress(chat_id))

    def _show_notice(self) -> None:
        notices = self._workspace.notices
        empty(self._notice)
        if (notice := notices.current) is None:
            return
        text = label(notice.text[:_MAX_CHARACTERS], wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        def perform(act: Callable[[], object]) -> None:
            notices.show(None)
            act()

        offered = [(notice.action, notice.act), *notice.more]
        actions = [button(name, partial(perform, act)) for name, act in offered if act]
        close = icon_button("x", "Dismiss", lambda: notices.show(None))
        self._notice.addWidget(_strip("error" if notice.is_error else "notice", text, *actions, close))


class ProgressStrip(QWidget):
    def __init__(self, name: str, stop: Callable[[], None]) -> None:
        super().__init__()
        self._text, self._meter = ElidedLabel(), Meter(name)
        self.setLayout(column(_strip("notice", column(self._text, self._meter), button("Stop", stop))))

    def show_progress(self, text: str, fraction: float) -> None:
        """Hidden without a text."""
        self.setVisible(bool(text))
        self._text.setText(text)
        self._meter.fill(fraction)


def unsent_strip(text: str, discard: Callable[[], None], *buttons: Item) -> QFrame:
    """Says that something typed earlier was kept."""
    return _strip("notice", label(text, wrap=True), *buttons, button("Discard", discard))


def _strip(style: str, *items: Item) -> QFrame:
    line = row(*items, spacing=10, margins=(12, 7))
    line.setStretch(0, 1)
    return frame(style, line)
