"""A box for plain text that is as tall as its text."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy


class GrowingBox(QPlainTextEdit):
    """Beyond `max_lines` it scrolls."""

    def __init__(self, name: str, min_lines: int, max_lines: int) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._min_lines = min_lines
        self._max_lines = max_lines
        self.textChanged.connect(self.updateGeometry)

    @property
    def text(self) -> str:
        """Exactly as typed: toPlainText would turn no-break spaces into spaces."""
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.setPlainText(text)

    def sizeHint(self) -> QSize:
        lines = min(self._max_lines, max(self._min_lines, self._count_lines()))
        margins = self.contentsMargins()
        padding = 10 + margins.top() + margins.bottom()
        return QSize(200, lines * (self.fontMetrics().lineSpacing() + 1) + padding)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def _count_lines(self) -> int:
        """Qt counts a paragraph as one line until it has been laid out, which asking for its box does."""
        count = 0
        block = self.document().firstBlock()
        while block.isValid() and count < self._max_lines:
            self.blockBoundingRect(block)
            count += max(1, block.layout().lineCount())
            block = block.next()
        return count
