"""What the marks beside chats, branches and pins mean."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.ui.rows import draw_place
from app.ui.widgets import ElidedLabel, column, row
from cache.report import Place

_MEANINGS = {
    Place.LIVE: "Live: in the model, so no wait",
    Place.RAM: "In RAM: parked, and quick to restore",
    Place.DISK: "On disk: kept, even over a restart",
    Place.COLD: "Cold: has to be read again",
}


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        lines = [row(_Mark(place), ElidedLabel(text, "hint")) for place, text in _MEANINGS.items()]
        self.setLayout(column(*lines, spacing=2))


class _Mark(QWidget):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self._place = place
        self.setFixedSize(16, 16)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_place(painter, QRectF(self.rect()).center(), self._place)
