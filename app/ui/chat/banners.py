"""Strips above the composer: a notice, a model on its way, a branch about to begin."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from app.control.workspace import Workspace
from app.ui.widgets import Item, Meter, button, column, empty, frame, icon_button, label, row

_MOST_CHARACTERS = 600


class Banners(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._notice = column()
        self._load_text, self._load_meter = label(), Meter("Loading the model")
        self._loading = _strip(
            "notice", column(self._load_text, self._load_meter), button("Stop", workspace.models.cancel)
        )
        text = label("Your next message starts a new branch from here.", wrap=True)
        self.branching = _strip("notice", text, button("Cancel", self.cancel_branch))
        self.setLayout(column(self._notice, self._loading, self.branching))
        workspace.notices.changed.connect(self._show_notice)
        workspace.models.changed.connect(self._refresh)
        workspace.chats.path_changed.connect(self._refresh)
        self._show_notice()
        self._refresh()

    def cancel_branch(self) -> None:
        chats = self._workspace.chats
        if leaf := chats.current.latest_leaf(chats.current.chat.tip_id):
            chats.view(leaf.id)

    def _refresh(self) -> None:
        conversation, progress = self._workspace.chats.current, self._workspace.models.progress
        self.branching.setVisible(bool(conversation.children(conversation.chat.tip_id)))
        self._loading.setVisible(progress is not None)
        if progress:
            self._load_text.setText(progress.label)
            self._load_meter.fill(progress.fraction)

    def _show_notice(self) -> None:
        notices = self._workspace.notices
        empty(self._notice)
        if (notice := notices.current) is None:
            return
        text = label(notice.text[:_MOST_CHARACTERS], wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

        def act() -> None:
            notices.show(None)
            if notice.act:
                notice.act()

        actions = [button(notice.action, act)] if notice.act else []
        close = icon_button("x", "Dismiss", lambda: notices.show(None))
        self._notice.addWidget(_strip("error" if notice.is_error else "notice", text, *actions, close))


def _strip(style: str, *items: Item) -> QFrame:
    line = row(*items, spacing=10, margins=(12, 7))
    line.setStretch(0, 1)
    return frame(style, line)
