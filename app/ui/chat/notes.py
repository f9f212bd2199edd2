"""What stands under a reply: its progress, how it ended, and its figures."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QStyle, QStyleOptionToolButton, QStylePainter, QToolButton, QWidget

from app.store.for_engine import segment_owners
from app.store.message_tree import MessageTree
from app.store.outline import excerpt
from app.store.records import Message
from app.store.values import StatsRecord
from app.ui.theme import set_icon
from app.ui.widgets import Meter, button, column, frame, label, literal, row
from app.ui.wording import ENDINGS, reply_details, reply_in_brief, reply_summary
from engine.events import Progress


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
        self._shortest = reply_in_brief(stats, names_model=False, is_short=True)
        self.setText(literal(reply_in_brief(stats, names_model, is_short)))
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip("Details")
        if stats.miss:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            set_icon(self, "info", "warm")
        self.details = label("", "muted", wrap=True)
        self.details.hide()
        self.toggled.connect(self._show_details)

    def minimumSizeHint(self) -> QSize:
        full = self.sizeHint()
        width_of = self.fontMetrics().horizontalAdvance
        return QSize(full.width() - width_of(self.text()) + width_of(self._shortest), full.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Without room for all, it shows the speed alone. Qt would cut digits out of the middle."""
        option = QStyleOptionToolButton()
        self.initStyleOption(option)
        if self.width() < self.sizeHint().width():
            option.text = self._shortest
        QStylePainter(self).drawComplexControl(QStyle.ComplexControl.CC_ToolButton, option)

    def _show_details(self, shown: bool) -> None:
        conversation = self._conversation
        owners = segment_owners(conversation.path(self._reply_id))
        missed = conversation.messages[owners[min(self._stats.miss_turn, len(owners) - 1)]]
        details = reply_details(self._stats, excerpt(missed))
        self.details.setText(f"{reply_summary(self._stats)}\n{details}")
        self.details.setVisible(shown)
