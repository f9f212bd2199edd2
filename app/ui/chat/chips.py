"""Attached files, one to a line."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QFileDialog, QWidget

from app.store.records import Attachment
from app.ui.dialogs.simple import Dialog, show_text
from app.ui.widgets import STRETCH, ElidedLabel, column, empty, frame, icon_button, label, row

_MOST_SHOWN = 5
_THUMBNAIL = QSize(96, 64)


def choose_files(parent: QWidget) -> list[str]:
    return QFileDialog.getOpenFileNames(parent, "Attach files")[0]


def show_attachment(parent: QWidget, file: Attachment) -> None:
    if not file.image:
        show_text(parent, file.name, file.text)
        return
    dialog, view = Dialog(parent, file.name), label()
    view.setPixmap(_scaled(file.image, parent.window().size() * 0.8))
    dialog.fill(view)
    dialog.open()


@lru_cache(32)
def _thumbnail(image: bytes) -> QIcon:
    return QIcon(_scaled(image, _THUMBNAIL * 2))


def _scaled(image: bytes, most: QSize) -> QPixmap:
    whole = QPixmap.fromImage(QImage.fromData(image))
    size = whole.size().boundedTo(most)
    return whole.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation)


class Chips(QWidget):
    def __init__(self, on_change: Callable[[list[Attachment]], None] | None = None) -> None:
        super().__init__()
        self._on_change = on_change
        self._lines = column(spacing=4)
        self._shown: tuple[Sequence[Attachment], Sequence[int]] = (), ()
        self.setLayout(self._lines)
        self.hide()

    def show_files(self, files: Sequence[Attachment], token_counts: Sequence[int] = ()) -> None:
        if (files, token_counts) == self._shown:
            return
        self._shown = files, token_counts
        empty(self._lines)
        for index, file in enumerate(files[:_MOST_SHOWN]):
            size = f"{len(file.text):,} characters" * (not file.image)
            size = f"{token_counts[index]:,} tokens" if token_counts else size
            opener = icon_button("file-text", "Show the file", partial(show_attachment, self, file))
            if file.image:
                opener.setProperty("themed_icon", None)
                opener.setIcon(_thumbnail(file.image))
                opener.setIconSize(_THUMBNAIL)
            line = row(opener, ElidedLabel(file.name), label(size, "muted"), STRETCH, margins=(4, 2))
            if self._on_change:
                others = [*files[:index], *files[index + 1 :]]
                line.addWidget(icon_button("x", "Remove the file", partial(self._on_change, others)))
            self._lines.addWidget(frame("chip", line))
        if rest := files[_MOST_SHOWN:]:
            self._lines.addWidget(
                ElidedLabel(f"and {len(rest)} more: {', '.join(f.name for f in rest)}", "muted")
            )
        self.setVisible(bool(files))
