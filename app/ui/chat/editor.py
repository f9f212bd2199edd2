"""The box that messages are typed in."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QTextCursor

from app.ui.growing_box import GrowingBox


def dropped_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


class Editor(GrowingBox):
    """Enter submits, and Shift+Enter starts a line."""

    submitted = Signal()
    went_up = Signal()  # Up was pressed while it was empty

    def __init__(self, name: str, max_lines: int = 10) -> None:
        super().__init__(name, 1, max_lines)

    def set_text(self, text: str) -> None:
        if text != self.text:
            super().set_text(text)
            self.moveCursor(QTextCursor.MoveOperation.End)

    def add_quotation(self, text: str) -> None:
        """It goes at the end, with the cursor on a new line below it."""
        lines = "".join(f"> {line}".rstrip() + "\n" for line in text.strip("\n").splitlines())
        gap = "\n\n" if self.text and not self.text.endswith("\n") else ""
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.insertPlainText(f"{gap}{lines}\n")
        self.ensureCursorVisible()
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Up and self.document().isEmpty():
            self.went_up.emit()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self.textCursor().block().layout().preeditAreaText():
            QGuiApplication.inputMethod().commit()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()
