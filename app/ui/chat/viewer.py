"""An attachment as the model gets it."""

from collections.abc import Iterator

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QImage, QPixmap, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.store.records import Attachment
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import label

MAX_LINE_CHARACTERS = 4000  # Qt lays out a line whole, and very slowly when it is huge
CHUNK_CHARACTERS = 20_000


def show_attachment(parent: QWidget, file: Attachment) -> None:
    dialog = Dialog(parent, file.name)
    notices = [label(file.notice, "warning", wrap=True)] if file.notice else []
    if file.image:
        picture = label()
        picture.setPixmap(scaled(file.image, parent.window().size() * 0.8))
        dialog.fill(*notices, picture)
    else:
        dialog.fill(*notices, _TextView(file))
        dialog.resize(720, 540)
    dialog.open()


def scaled(image: bytes, max_size: QSize) -> QPixmap:
    whole = QPixmap.fromImage(QImage.fromData(image))
    size = whole.size().boundedTo(max_size)
    return whole.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


class _TextView(QPlainTextEdit):
    """Takes the text a chunk at a time, so that the window goes on while a long one arrives."""

    def __init__(self, file: Attachment) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False)
        self.setAccessibleName(file.name)
        self._chunks = _chunks(file.text)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._add_chunk)
        self._timer.start()
        self._add_chunk()
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _add_chunk(self) -> None:
        if (chunk := next(self._chunks, None)) is None:
            self._timer.stop()
            return
        end = QTextCursor(self.document())
        end.movePosition(QTextCursor.MoveOperation.End)
        end.insertText(chunk)


def _chunks(text: str) -> Iterator[str]:
    """Together they are the text, but for a break within each line that is too long."""
    line_length = 0
    for start in range(0, len(text), CHUNK_CHARACTERS):
        pieces = []
        for index, line in enumerate(text[start : start + CHUNK_CHARACTERS].split("\n")):
            if index:
                pieces.append("\n")
                line_length = 0
            while line_length + len(line) > MAX_LINE_CHARACTERS:
                room = MAX_LINE_CHARACTERS - line_length
                pieces.append(line[:room] + "\n")
                line = line[room:]
                line_length = 0
            pieces.append(line)
            line_length += len(line)
        yield "".join(pieces)
