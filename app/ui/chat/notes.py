"""What stands under a reply: its progress, how it ended, and its figures."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from app.store.for_engine import segment_owners
from app.store.message_tree import MessageTree
from app.store.outline import excerpt
from app.store.records import Message
from app.store.values import StatsRecord
from app.ui.theme import set_icon
from app.ui.widgets import Meter, button, column, frame, label, literal, row
from app.ui.wording import ENDINGS, reply_details, reply_in_brief, reply_summary
from engine.events import Progress

_MAX_WIDTH = 300
_MAX_SHORT_WIDTH = 150


def outcome_of(message: Message) -> str:
    """Empty if it ended as it should."""
    ending = ENDINGS.get(message.stats.ending, "") if message.stats else ""
    outcomes = {"streaming": "", "interrupted": "Interrupted", "failed": message.error, "done": ending}
    return outcomes[message.state]


def outcome_note(reply: Message, resume: Callable[[], None] | None) -> QWidget:
    failed = reply.state == "failed"
    line = row(label(outcome_of(reply), "problem" if failed else "muted", wrap=failed), spacing=10)
    if resume:
        line.addWidget(button("Try again" if failed else "Continue", resume))
    line.addStretch(0 if failed else 1)
    return frame("clear", line)


class ProgressNote(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._text = label("", "muted")
        self._meter = Meter("Reading the conversation")
        self.setLayout(column(self._text, self._meter))

    def show_progress(self, progress: Progress | None) -> None:
        self.setVisible(progress is not None)
        if progress:
            self._text.setText(progress.label)
            self._meter.fill(progress.fraction)


class FiguresButton(QToolButton):
    """Shows and hides its `details`, which the owner places."""

    def __init__(
        self,
        conversation: MessageTree,
        reply_id: str,
        stats: StatsRecord,
        is_short: bool,
        names_model: bool = False,
    ) -> None:
        super().__init__()
        self._conversation = conversation
        self._reply_id = reply_id
        self._stats = stats
        self.setObjectName("quiet")
        brief = reply_in_brief(stats, names_model, is_short)
        max_width = _MAX_SHORT_WIDTH if is_short else _MAX_WIDTH
        self.setText(literal(self.fontMetrics().elidedText(brief, Qt.TextElideMode.ElideMiddle, max_width)))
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
        conversation = self._conversation
        owners = segment_owners(conversation.path(self._reply_id))
        missed = conversation.messages[owners[min(self._stats.miss_turn, len(owners) - 1)]]
        details = reply_details(self._stats, excerpt(missed))
        self.details.setText(f"{reply_summary(self._stats)}\n{details}")
        self.details.setVisible(shown)
