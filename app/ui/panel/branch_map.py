"""The conversation's tree, one folded run to a row."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPaintEvent, QPen, QResizeEvent

from app.control.chat_list import ChatList
from app.control.pins import Pins
from app.control.places import place_of_branch
from app.store.outline import Run, label_among_siblings, outline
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
        self._here: tuple[str, int] | None = None  # the id and the number of the row where the path ends
        self.chosen.connect(lambda row: chats.go_to(row.id))
        self.toggled.connect(lambda row: chats.toggle_fold(self._run_of(row).fold_id))
        self.menu_wanted.connect(self._show_menu)

    @property
    def branch_count(self) -> int:
        return sum(len(run.fold) if run.is_folded else run.is_leaf for run in self._runs)

    def refresh(self, status: Status) -> None:
        conversation = self._chats.current
        pins = {pin.messages[-1].id: pin.name for pin in self._pins.all.values()}
        on_view = {message.id for message in conversation.on_view}
        self._runs = outline(conversation, pins, self._chats.unfolded)
        first_ids = [run.messages[0].id for run in self._runs]
        path = [(id, number) for number, id in enumerate(first_ids) if id in on_view]
        here = path[-1] if path else None
        rows = []
        for number, run in enumerate(self._runs):
            first = run.messages[0]
            last = run.messages[-1]
            leads_fold = run.is_folded or (bool(run.fold) and first.id == run.fold[0].id)
            rows.append(
                Row(
                    "run",
                    run.name or pins.get(last.id) or label_among_siblings(conversation, first),
                    first.id,
                    trailing=f"×{len(run.fold)}" if run.is_folded else f"{len(run.messages):,}",
                    icon="push-pin" if last.id in pins else "",
                    place=place_of_branch(status, conversation, last.id) if run.is_leaf else None,
                    indent=min(run.lane, _MAX_LANES) * _LANE,
                    is_open=here == (first.id, number),
                    is_dim=first.id not in on_view,
                    expanded=not run.is_folded if leads_fold else None,
                )
            )
        if rows != self.rows:
            self.viewport().update()  # an edge can cross rows that have not changed
        self.set_rows(rows)
        if here != self._here:
            self._here = here
            self._show_here()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().height() != event.oldSize().height():
            self._show_here()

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

    def _show_here(self) -> None:
        """While the keyboard walks along the path, its row stays the current one."""
        row = self.current_row
        if self._here is None or (self.hasFocus() and row and not row.is_dim):
            return
        index = self.model().index(self._here[1], 0)
        self.setCurrentIndex(index)
        self.scrollTo(index)

    def _run_of(self, row: Row) -> Run:
        return next(run for run in self._runs if run.messages[0].id == row.id)

    def _node(self, number: int) -> QPointF:
        box = self.visualRect(self.model().index(number, 0))
        return QPointF(self.rows[number].indent + GLYPH_X, box.center().y() + 1)

    def _show_menu(self, row: Row, position: QPoint) -> None:
        if row.id in self._chats.current.messages:
            menu_of(self, self._entries_of(self._run_of(row), row.text)).popup(position)


def _edge(start: QPointF, end: QPointF) -> QPainterPath:
    path = QPainterPath(start)
    path.lineTo(start.x(), end.y() - _LANE * 0.7)
    path.quadTo(QPointF(start.x(), end.y()), end)
    return path
