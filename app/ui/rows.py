"""The list that the sidebar and the panel are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QFont, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from app.ui.theme import colors, icon
from app.ui.widgets import tooltip
from cache.report import Place

Index = QModelIndex | QPersistentModelIndex
GLYPH_X = 15  # from a row's indent to the middle of its glyph
# The entries of a row's menu that also have a key.
RENAME = "Rename…"
DELETE = "Delete"
RELEASE = "Release"


@dataclass(frozen=True)
class Row:
    kind: str  # "heading", or whatever the list's owner tells its rows apart by
    text: str
    id: str = ""
    detail: str = ""  # a second line
    trailing: str = ""
    icon: str = ""  # at the end
    place: Place | None = None
    indent: int = 0
    is_open: bool = False
    is_dim: bool = False


def draw_place(painter: QPainter, centre: QPointF, place: Place) -> None:
    """Each place has a shape of its own: a ringed dot, a dot, a square, an empty ring."""
    theme = colors()
    ink = QColor({Place.DISK: theme.warm, Place.COLD: theme.muted}.get(place, theme.accent))
    painter.setPen(QPen(ink, 1.3))
    painter.setBrush(QColor(theme.side))
    if place in (Place.LIVE, Place.COLD):
        radius = 5.8 if place is Place.LIVE else 3.6
        painter.drawEllipse(centre, radius, radius)
    painter.setBrush(ink)
    if place is Place.DISK:
        painter.drawRect(QRect(round(centre.x()) - 3, round(centre.y()) - 3, 6, 6))
    elif place is not Place.COLD:
        radius = 2.6 if place is Place.LIVE else 3.6
        painter.drawEllipse(centre, radius, radius)


class RowList(QListView):
    chosen = Signal(object)  # a Row, by click or Enter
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
        self.clicked.connect(lambda index: self.chosen.emit(self.rows[index.row()]))

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    @property
    def current_row(self) -> Row | None:
        return self.rows[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def set_rows(self, rows: Sequence[Row]) -> None:
        """The current row and the scroll position are kept."""
        if rows == self.rows:
            return
        current = self.current_row
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.rows = rows
        self._model.endResetModel()
        for number, row in enumerate(rows):
            if current and (row.kind, row.id) == (current.kind, current.id):
                self.setCurrentIndex(self._model.index(number))
        self.verticalScrollBar().setValue(scrolled)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current_row:
            self.chosen.emit(self.current_row)
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        index = self.indexAt(event.pos()) if by_mouse else self.currentIndex()
        if index.isValid():
            self.menu_wanted.emit(self.rows[index.row()], event.globalPos())


class _Rows(QAbstractListModel):
    rows: Sequence[Row] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.NoItemFlags if self.rows[index.row()].kind == "heading" else super().flags(index)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return row.text
        if (
            role in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole)
            and row.kind != "heading"
        ):
            text = "\n".join(filter(None, (row.text, row.detail, row.place and row.place.value)))
            return tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        row = self._view.rows[index.row()]
        line = option.fontMetrics.height()
        line_count = 2 if row.detail else 1
        padding = 18 if row.kind == "heading" else 12
        return QSize(0, line_count * line + padding)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row = self._view.rows[index.row()]
        theme = colors()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        box = option.rect.adjusted(1, 1, -1, -1)
        line = option.fontMetrics.height()
        small = QFont(option.font)
        small.setPointSizeF(small.pointSizeF() * 0.92)
        is_hovered = option.state & QStyle.StateFlag.State_MouseOver and row.kind != "heading"
        has_focus = option.state & QStyle.StateFlag.State_HasFocus
        painter.setPen(QColor(theme.accent) if has_focus else QColor(Qt.GlobalColor.transparent))
        painter.setBrush(QColor(theme.hover) if row.is_open or is_hovered else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(box, 7, 7)
        text = QRect(box.left() + row.indent + 8, box.top() + 5, box.width() - row.indent - 16, line)
        if row.place:
            draw_place(painter, QPointF(row.indent + GLYPH_X, text.center().y() + 1), row.place)
        if row.place or row.kind == "run":
            text.setLeft(text.left() + 20)
        painter.setPen(QColor(theme.muted))
        painter.setFont(small)
        _draw_elided(painter, text.translated(0, line), row.detail)
        if row.icon:
            icon(row.icon).paint(painter, QRect(text.right() - 13, text.center().y() - 6, 14, 14))
            text.setRight(text.right() - 18)
        if row.trailing:
            painter.drawText(text, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, row.trailing)
            text.setRight(text.right() - painter.fontMetrics().horizontalAdvance(row.trailing) - 8)
        if row.kind == "heading":
            text.translate(0, 8)
        else:
            painter.setFont(option.font)
            painter.setPen(QColor(theme.muted if row.is_dim else theme.text))
        _draw_elided(painter, text, row.text)
        painter.restore()


def _draw_elided(painter: QPainter, box: QRect, text: str) -> None:
    elided = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, elided)
