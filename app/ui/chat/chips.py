"""Attached files, one to a line."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QMouseEvent, QPaintEvent, QPixmap, QPixmapCache
from PySide6.QtWidgets import QBoxLayout, QFileDialog, QFrame, QWidget

from app.documents.document import Request
from app.documents.encodings import ENCODINGS
from app.passages.sizes import is_searched, with_group_access
from app.store.records import Access, Attachment
from app.ui.chat.access import AccessButton, access_text
from app.ui.chat.read_as import ReadAsButton
from app.ui.chat.viewer import scaled, show_attachment
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import (
    STRETCH,
    ElidedLabel,
    button,
    column,
    empty,
    icon_button,
    label,
    row,
    scrolling,
    tooltip,
)

MAX_LINES = 5  # the others are behind a button; a thumbnail is as tall as two
_THUMBNAIL = QSize(96, 64)

OnChange = Callable[[list[Attachment]], None]
OnReadAgain = Callable[[Attachment, Request], None]


def choose_files(parent: QWidget) -> list[str]:
    return QFileDialog.getOpenFileNames(parent, "Attach files")[0]


class Chips(QWidget):
    """With the two callbacks, the user can remove a file or have it read in another way."""

    def __init__(self, on_change: OnChange | None = None, on_read_again: OnReadAgain | None = None) -> None:
        super().__init__()
        self._on_change = on_change
        self._on_read_again = on_read_again
        self._files: Sequence[Attachment] = ()
        self._token_counts: Sequence[int] = ()
        self._lines = column(spacing=4)
        self._all_lines: QBoxLayout | None = None  # while the dialog of all the files is open
        self.setLayout(self._lines)
        self.hide()

    def show_files(self, files: Sequence[Attachment], token_counts: Sequence[int] = ()) -> None:
        if (files, token_counts) == (self._files, self._token_counts):
            return
        self._files = files
        self._token_counts = token_counts
        empty(self._lines)
        shown = _count_shown(files)
        for index in range(shown):
            self._lines.addWidget(self._chip(index))
        if rest := files[shown:]:
            text = f"and {len(rest):,} more"
            if noticed := sum(1 for file in rest if file.notice or file.encoding):
                text += f", {noticed:,} with a notice"
            self._lines.addWidget(button(f"{text}…", self._show_all, "flat"))
        self._fill_dialog()
        self.setVisible(bool(files))

    def _show_all(self) -> None:
        dialog = Dialog(self, "Attached files")
        self._all_lines = column(spacing=4)
        self._fill_dialog()
        lines = scrolling(column(self._all_lines, STRETCH))
        if self._on_change:
            remove = button("Remove all", partial(self._on_change, []))
            remove.clicked.connect(dialog.accept)
            dialog.fill(lines, row(remove, STRETCH))
        else:
            dialog.fill(lines)
        dialog.finished.connect(self._forget_dialog)
        self.destroyed.connect(dialog.reject)
        dialog.resize(620, 480)
        dialog.open()

    def _fill_dialog(self) -> None:
        if self._all_lines is not None:
            empty(self._all_lines)
            for index in range(len(self._files)):
                self._all_lines.addWidget(self._chip(index))

    def _forget_dialog(self) -> None:
        self._all_lines = None

    def _chip(self, index: int) -> QFrame:
        file = self._files[index]
        size = "" if file.image else f"{len(file.text):,} characters"
        if self._token_counts and not is_searched(file):
            size = f"{self._token_counts[index]:,} tokens"
        controls: list[QWidget] = []
        if self._on_read_again and file.source:
            controls.append(ReadAsButton(file, partial(self._on_read_again, file)))
        elif file.encoding:
            controls.append(label(ENCODINGS.get(file.encoding, file.encoding), "muted"))
        if file.text and self._on_change:
            controls.append(AccessButton(file, partial(self._set_access, file)))
        elif file.text:
            controls.append(label(access_text(file), "muted"))
        if self._on_change:
            others = [*self._files[:index], *self._files[index + 1 :]]
            controls.append(icon_button("x", "Remove the file", partial(self._on_change, others)))
        return _Chip(file, size, controls)

    def _set_access(self, chosen: Attachment, access: Access) -> None:
        if self._on_change:
            self._on_change(with_group_access(self._files, chosen, access))


class _Chip(QFrame):
    def __init__(self, file: Attachment, size: str, controls: Sequence[QWidget]) -> None:
        super().__init__()
        self.setObjectName("chip")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._open = partial(show_attachment, self, file)
        opener = icon_button("file-text", "Show the file", self._open)
        self._opener = opener
        self._undrawn_image = file.image
        if file.image:
            opener.setProperty("themed_icon", None)
            opener.setIconSize(_THUMBNAIL)
        lines = column(row(ElidedLabel(file.name), label(size, "muted"), STRETCH), spacing=1, margins=(0, 3))
        if file.notice:
            lines.addWidget(ElidedLabel(file.notice, "warning"))
            self.setToolTip(tooltip(file.notice))
        line = row(opener, lines, *controls, margins=(4, 2))
        line.setStretch(1, 1)
        line.setAlignment(lines, Qt.AlignmentFlag.AlignVCenter)
        self.setLayout(line)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Of a hundred pages, only those in sight are decoded."""
        if self._undrawn_image:
            self._opener.setIcon(_thumbnail(self._undrawn_image))
            self._undrawn_image = b""
        super().paintEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.setAccepted(event.button() == Qt.MouseButton.LeftButton)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.rect().contains(event.position().toPoint()):
            self._open()


def _count_shown(files: Sequence[Attachment]) -> int:
    heights = accumulate(2 if file.image else 1 for file in files[:MAX_LINES])
    return sum(height <= MAX_LINES for height in heights)


def _thumbnail(image: bytes) -> QIcon:
    """Qt's cache of pixmaps has a budget in bytes."""
    key = f"thumbnail {hash(image)}"
    pixmap = QPixmap()
    if not QPixmapCache.find(key, pixmap):
        pixmap = scaled(image, _THUMBNAIL * 2)
        QPixmapCache.insert(key, pixmap)
    return QIcon(pixmap)
