"""The list that the sidebar and the panel are made of."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QStyledItemDelegate, QStyleOptionViewItem

from app.ui.row_painter import CARET_WIDTH, GLYPH_X, Row, draw_place, draw_row, size_of
from app.ui.widgets import tooltip

__all__ = ["DELETE", "GLYPH_X", "RELEASE", "RENAME", "Row", "RowList", "draw_place"]

Index = QModelIndex | QPersistentModelIndex
# The entries of a row's menu that also have a key.
RENAME = "Rename…"
DELETE = "Delete"
RELEASE = "Release"

_Move = QListView.CursorAction
_SELECTING_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class RowList(QListView):
    chosen = Signal(object)  # a Row, by click or Enter
    toggled = Signal(object)  # a Row that is to be expanded or collapsed
    menu_wanted = Signal(object, object)  # a Row, a global position

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._model = _Rows(self)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self))
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._release: tuple[int, Qt.KeyboardModifier] = 0, Qt.KeyboardModifier.NoModifier  # its x and keys
        self.clicked.connect(self._on_click)

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    @property
    def current_row(self) -> Row | None:
        return self.rows[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def set_rows(self, rows: Sequence[Row]) -> None:
        """The current row, the selection and the scroll position are kept."""
        if rows == self.rows:
            return
        if list(map(_key, rows)) == list(map(_key, self.rows)):
            self._change_rows(rows)
            return
        current = self.current_row
        selected = {_key(self.rows[index.row()]) for index in self.selectedIndexes()}
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        selection = QItemSelection()
        for number, row in enumerate(rows):
            index = self._model.index(number)
            if current and _key(row) == _key(current):
                self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.NoUpdate)
            if _key(row) in selected:
                selection.select(index, index)
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.verticalScrollBar().setValue(scrolled)

    def is_picked(self, index: Index) -> bool:
        """Whether the row is drawn in the accent colour."""
        return False

    def moveCursor(self, action: QListView.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Qt's own stops at a heading."""
        numbers = [number for number, row in enumerate(self.rows) if row.kind != "heading"]
        current = self.currentIndex().row()
        if not numbers:
            return QModelIndex()
        if action in (_Move.MoveUp, _Move.MovePrevious):
            target = max((number for number in numbers if number < current), default=numbers[0])
        elif action in (_Move.MoveDown, _Move.MoveNext):
            target = min((number for number in numbers if number > current), default=numbers[-1])
        elif action in (_Move.MoveHome, _Move.MoveEnd):
            target = numbers[0] if action == _Move.MoveHome else numbers[-1]
        else:
            wanted = super().moveCursor(action, modifiers).row()
            target = min(numbers, key=lambda number: abs(number - wanted))
        return self._model.index(target)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.current_row
        toggling_keys = (Qt.Key.Key_Space, Qt.Key.Key_Left if row and row.expanded else Qt.Key.Key_Right)
        if row and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(row)
        elif row and row.expanded is not None and event.key() in toggling_keys:
            self.toggled.emit(row)
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._release = event.position().toPoint().x(), event.modifiers()
        super().mouseReleaseEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        index = self.indexAt(event.pos()) if by_mouse else self.currentIndex()
        if index.isValid():
            self.menu_wanted.emit(self.rows[index.row()], event.globalPos())

    def _change_rows(self, rows: Sequence[Row]) -> None:
        """Only rows that differ are drawn again. A reset would also lose a click that is half done."""
        changes = [(number, old) for number, old in enumerate(self.rows) if old != rows[number]]
        self._model.rows = rows
        for number, old in changes:
            self.update(self._model.index(number))  # after dataChanged, Qt would draw every row
            if (bool(old.detail), bool(old.note)) != (bool(rows[number].detail), bool(rows[number].note)):
                self.scheduleDelayedItemsLayout()

    def _on_click(self, index: QModelIndex) -> None:
        row = self.rows[index.row()]
        x, keys = self._release
        if row.expanded is not None and x > self.viewport().width() - CARET_WIDTH:
            self.toggled.emit(row)
        elif not keys & _SELECTING_KEYS:
            self.chosen.emit(row)


def _key(row: Row) -> tuple[str, str]:
    return row.kind, row.id


class _Rows(QAbstractListModel):
    rows: Sequence[Row] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or self.rows[index.row()].kind == "heading":
            return Qt.ItemFlag.NoItemFlags
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled  # in a list that allows dragging

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return row.text
        if (
            role in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole)
            and row.kind != "heading"
        ):
            lines = (row.text, row.trailing, row.detail, row.note, row.place and row.place.value)
            text = "\n".join(filter(None, lines))
            return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return size_of(self._view.rows[index.row()], option)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        painter.save()
        draw_row(painter, option, self._view.rows[index.row()], self._view.is_picked(index))
        painter.restore()
