"""Reused against read tokens, a bar for each recent reply."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.ui.theme import colors
from engine.events import ReplyStats

BARS = 20


class ReuseChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Reused and read tokens of recent replies")
        self.setFixedHeight(44)
        self.setToolTip("A bar for each recent reply. From the bottom: tokens reused, read ahead, and read")
        self._replies: Sequence[ReplyStats] = ()

    def show_replies(self, replies: Sequence[ReplyStats]) -> None:
        self._replies = replies
        self.setVisible(bool(replies))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        tallest = max(
            (stats.reused_tokens + stats.ahead_tokens + stats.read_tokens for stats in self._replies),
            default=0,
        )
        scale = (self.height() - 2) / max(1, tallest)
        pitch = self.width() / BARS
        floor = self.height() - 1
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, floor, self.width(), 1), QColor(colors().line))
            for index, stats in enumerate(self._replies):
                top = float(floor)
                theme = colors()
                for tokens, ink in (
                    (stats.reused_tokens, theme.accent),
                    (stats.ahead_tokens, theme.muted),
                    (stats.read_tokens, theme.warm),
                ):
                    height = max(1, tokens * scale) if tokens else 0
                    top -= height
                    painter.fillRect(QRectF(index * pitch, top, pitch - 3, height), QColor(ink))
