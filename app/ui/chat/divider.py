"""A rule across the transcript, with a few words about the messages above it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent

from app.store.for_engine import unseen_ids
from app.store.records import Message
from app.ui.theme import colors
from app.ui.widgets import ElidedLabel

_GAP = 10


class Divider(ElidedLabel):
    def __init__(self, text: str) -> None:
        super().__init__(text, "muted")
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def paintEvent(self, event: QPaintEvent) -> None:
        length = max(0, (self.width() - self.fontMetrics().horizontalAdvance(self.text())) // 2 - _GAP)
        with QPainter(self) as painter:
            for left in (0, self.width() - length):
                painter.fillRect(left, self.height() // 2, length, 1, QColor(colors().line))
        super().paintEvent(event)


def dividers_of(path: list[Message]) -> dict[str, str]:
    """Their texts, by the id of the message that each stands under."""
    unseen = unseen_ids(path)
    pinned = [message for message in path if message.pinned]
    left_out = [message for message in path if message.id in unseen]
    dividers = {}
    if pinned:
        dividers[pinned[-1].id] = f"From a pin: {_above(pinned)}"
    if left_out:
        dividers[left_out[-1].id] = f"The model no longer sees {_above(left_out)}"
    return dividers


def _above(messages: Sequence[Message]) -> str:
    return "the message above" if len(messages) == 1 else f"the {len(messages):,} messages above"
