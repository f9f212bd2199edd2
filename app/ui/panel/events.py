"""What the cache did lately: when, and why."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from app.ui.widgets import STRETCH, column, empty, frame, label, scrolling
from cache.report import Note

_NOTHING_YET = "Parks, restores, skips and evictions are listed here, each with its time and its cause."


class Events(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._notes: Sequence[Note] | None = None
        self._lines = column(spacing=10)
        self.setLayout(column(scrolling(column(self._lines, STRETCH, margins=(8, 8)))))

    def show_notes(self, notes: Sequence[Note]) -> None:
        if notes == self._notes:
            return
        self._notes = notes
        empty(self._lines)
        for note in notes:
            when_and_why = label(f"{note.at:%H:%M:%S} · {note.cause}", "hint", wrap=True)
            self._lines.addWidget(
                frame("clear", column(label(note.text, wrap=True), when_and_why, spacing=0))
            )
        if not notes:
            self._lines.addWidget(label(_NOTHING_YET, "muted", wrap=True))
