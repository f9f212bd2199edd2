"""Attached files, one to a line."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QFileDialog, QWidget

from app.store.records import Attachment
from app.ui.dialogs.simple import show_text
from app.ui.widgets import STRETCH, ElidedLabel, column, empty, frame, icon_button, label, row

_MOST_SHOWN = 5


def choose_files(parent: QWidget) -> list[str]:
    return QFileDialog.getOpenFileNames(parent, "Attach files")[0]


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
            size = f"{token_counts[index]:,} tokens" if token_counts else f"{len(file.text):,} characters"
            opener = icon_button(
                "file-text", "Show the file's text", partial(show_text, self, file.name, file.text)
            )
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
