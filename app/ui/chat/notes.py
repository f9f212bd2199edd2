"""What stands under a reply: its progress, how it ended, and its figures."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from app.control.workspace import Workspace
from app.store.for_engine import segment_owners
from app.store.outline import excerpt
from app.store.records import Message
from app.ui.theme import set_icon
from app.ui.widgets import Meter, button, column, frame, label, row
from app.ui.wording import ENDINGS, reply_details, reply_summary
from engine.events import Progress, ReplyStats


def wait_of(workspace: Workspace, reply: Message) -> Progress | None:
    """What a reply that has not begun is waiting for."""
    stream = workspace.replies.streams.get(reply.id)
    if stream is None:
        return None
    if stream.progress is None and workspace.replies.waits_for_load(stream):
        return Progress(reply.id, "Waiting for the model", 0)
    return stream.progress


def outcome_of(message: Message) -> str:
    """Empty if it ended as it should."""
    ending = ENDINGS.get(message.stats.ending, "") if message.stats else ""
    outcomes = {"streaming": "", "interrupted": "Interrupted", "failed": message.error, "done": ending}
    return outcomes[message.state]


def outcome_note(workspace: Workspace, reply: Message, can_resume: bool) -> QWidget:
    failed = reply.state == "failed"
    line = row(label(outcome_of(reply), "problem" if failed else "muted", wrap=failed), spacing=10)
    if can_resume:
        line.addWidget(
            button("Try again" if failed else "Continue", lambda: workspace.message_actions.resume(reply))
        )
    line.addStretch(0 if failed else 1)
    return frame("clear", line)


class ProgressNote(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._text, self._meter = label("", "muted"), Meter("Reading the conversation")
        self.setLayout(column(self._text, self._meter))

    def show_progress(self, progress: Progress | None) -> None:
        self.setVisible(progress is not None)
        if progress:
            self._text.setText(progress.label)
            self._meter.fill(progress.fraction)


class FiguresButton(QToolButton):
    """Shows and hides its `details`, which the owner places."""

    def __init__(self, workspace: Workspace, reply_id: str, stats: ReplyStats) -> None:
        super().__init__()
        self._workspace, self._reply_id, self._stats = workspace, reply_id, stats
        self.setObjectName("muted")
        self.setText(reply_summary(stats))
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip("Details")
        if stats.miss:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            set_icon(self, "info", "warm")
        self.details = label("", "muted", wrap=True)
        self.details.hide()
        self.toggled.connect(self._show_details)

    def _show_details(self, shown: bool) -> None:
        conversation = self._workspace.chats.current
        owners = segment_owners(conversation.path(self._reply_id))
        missed = conversation.messages[owners[min(self._stats.miss_turn, len(owners) - 1)]]
        self.details.setText(reply_details(self._stats, excerpt(missed)))
        self.details.setVisible(shown)
