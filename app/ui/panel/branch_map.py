"""The conversation's tree, one folded run to a row."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPen

from app.control.chat_list import ChatList
from app.control.pins import Pins
from app.store.outline import Run, excerpt, outline
from app.ui.rows import GLYPH_X, Row, RowList
from app.ui.theme import colors
from app.ui.widgets import Entries, menu_of
from engine.events import Status

_LANE = 16
_MAX_LANES = 8


class BranchMap(RowList):
    def __init__(self, chats: ChatList, pins: Pins, entries_of: Callable[[Run, str], Entries]) -> None:
        super().__init__("Branch map")
        self._chats = chats
        self._pins = pins
        self._entries_of = entries_of
        self._runs: list[Run] = []
        self.chosen.connect(lambda row: chats.go_to(row.id))
        self.menu_wanted.connect(self._show_menu)

    def refresh(self, status: Status) -> None:
        conversation = self._chats.current
        pins = {pin.messages[-1].id: pin.name for pin in self._pins.all.values()}
        on_view = {message.id for message in conversation.on_view}
        self._runs = outline(conversation, pins)
        rows = []
        for run in self._runs:
            first = run.messages[0]
            last = run.messages[-1]
            name = run.name or pins.get(last.id)
            rows.append(
                Row(
                    "run",
                    name or excerpt(first),
                    first.id,
                    trailing=f"{len(run.messages):,}",
                    icon="push-pin" if last.id in pins else "",
                    place=status.place_of(last.id) if run.is_leaf else None,
                    indent=min(run.lane, _MAX_LANES) * _LANE,
                    is_dim=first.id not in on_view,
                )
            )
        self.set_rows(rows)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Up and Down go through the rows. Left goes to the parent, and Right to a child."""
        before = self.current_row
        number = self.currentIndex().row()
        if before and event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            child = next((index for index, run in enumerate(self._runs) if run.parent == number), None)
            target = self._runs[number].parent if event.key() == Qt.Key.Key_Left else child
            self.setCurrentIndex(self.model().index(number if target is None else target, 0))
        else:
            super().keyPressEvent(event)
        if self.current_row and self.currentIndex().row() != number:
            self.chosen.emit(self.current_row)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colors()
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if not self.rows:
                painter.setPen(QColor(theme.muted))
                hint = "Edit, regenerate or branch from any message, and the branches appear here."
                painter.drawText(self.rect().adjusted(8, 4, -8, 0), Qt.TextFlag.TextWordWrap, hint)
            for number in sorted(range(len(self.rows)), key=lambda number: not self.rows[number].is_dim):
                ink = QColor(theme.line if self.rows[number].is_dim else theme.accent)
                node = self._node(number)
                parent = self._runs[number].parent
                if parent is not None:
                    painter.strokePath(_edge(self._node(parent), node), QPen(ink, 2))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(ink)
                painter.drawEllipse(node, 3, 3)
        super().paintEvent(event)

    def _node(self, number: int) -> QPointF:
        box = self.visualRect(self.model().index(number, 0))
        return QPointF(self.rows[number].indent + GLYPH_X, box.center().y() + 1)

    def _show_menu(self, row: Row, position: QPoint) -> None:
        if row.id in self._chats.current.messages:
            run = next(run for run in self._runs if run.messages[0].id == row.id)
            menu_of(self, self._entries_of(run, row.text)).popup(position)


def _edge(start: QPointF, end: QPointF) -> QPainterPath:
    path = QPainterPath(start)
    path.lineTo(start.x(), end.y() - _LANE * 0.7)
    path.quadTo(QPointF(start.x(), end.y()), end)
    return path
