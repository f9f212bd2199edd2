"""A row of the sidebar or the panel, and how it is drawn."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen
from PySide6.QtWidgets import QStyle, QStyleOptionViewItem

from app.ui.theme import colors, icon
from cache.report import Place

GLYPH_X = 15  # from a row's indent to the middle of its glyph
CARET_WIDTH = 26  # of the end of a row, where a click expands or collapses it
_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine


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
    glyph: str = ""  # an icon at the start, for a row without a place
    expanded: bool | None = None  # None if it has nothing to expand
    note: str = ""  # a last line
    mark: str = ""  # highlighted in the second line, or without one in the first


def size_of(row: Row, option: QStyleOptionViewItem) -> QSize:
    line_count = 1 + bool(row.detail) + bool(row.note)
    padding = 18 if row.kind == "heading" else 12
    return QSize(0, line_count * option.fontMetrics.height() + padding)


def draw_row(painter: QPainter, option: QStyleOptionViewItem, row: Row, is_picked: bool) -> None:
    theme = colors()
    box = option.rect.adjusted(1, 1, -1, -1)
    line = option.fontMetrics.height()
    small = QFont(option.font)
    small.setPointSizeF(small.pointSizeF() * 0.92)
    is_hovered = option.state & QStyle.StateFlag.State_MouseOver and row.kind != "heading"
    has_focus = option.state & QStyle.StateFlag.State_HasFocus
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(theme.accent) if has_focus else QColor(Qt.GlobalColor.transparent))
    if is_picked:
        painter.setBrush(QColor(theme.accent_soft))
    else:
        painter.setBrush(QColor(theme.hover) if row.is_open or is_hovered else Qt.BrushStyle.NoBrush)
    if is_picked or has_focus or is_hovered or row.is_open:
        painter.drawRoundedRect(box, 7, 7)
    text = QRect(box.left() + row.indent + 8, box.top() + 5, box.width() - row.indent - 16, line)
    if row.place:
        draw_place(painter, QPointF(row.indent + GLYPH_X, text.center().y() + 1), row.place)
    if row.glyph:
        icon(row.glyph).paint(painter, QRect(row.indent + GLYPH_X - 8, text.center().y() - 7, 16, 16))
    if row.place or row.glyph or row.kind == "run":
        text.setLeft(text.left() + 20)
    painter.setPen(QColor(theme.muted))
    painter.setFont(small)
    _draw_elided(painter, text.translated(0, line), row.detail, row.mark)
    _draw_elided(painter, text.translated(0, line * (1 + bool(row.detail))), row.note)
    text = _draw_end(painter, text, row)
    if row.kind == "heading":
        text.translate(0, 8)
    else:
        painter.setFont(option.font)
        painter.setPen(QColor(theme.muted if row.is_dim else theme.text))
    _draw_elided(painter, text, row.text, "" if row.detail else row.mark)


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


def _draw_end(painter: QPainter, line: QRect, row: Row) -> QRect:
    """Returns what is left of the line. The trailing text takes at most half of it."""
    left = QRect(line)
    caret = "" if row.expanded is None else ("caret-down" if row.expanded else "caret-right")
    for name in filter(None, (caret, row.icon)):
        icon(name).paint(painter, QRect(left.right() - 13, left.center().y() - 6, 14, 14))
        left.setRight(left.right() - 18)
    if row.trailing:
        metrics = painter.fontMetrics()
        trailing = metrics.elidedText(row.trailing, Qt.TextElideMode.ElideRight, line.width() // 2)
        painter.drawText(left, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, trailing)
        left.setRight(left.right() - metrics.horizontalAdvance(trailing) - 8)
    return left


def _draw_elided(painter: QPainter, box: QRect, text: str, mark: str = "") -> None:
    if not text:
        return
    metrics = painter.fontMetrics()
    elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    if mark and (start := elided.lower().find(mark.lower())) >= 0:
        left = metrics.horizontalAdvance(elided[:start])
        width = metrics.horizontalAdvance(elided[start : start + len(mark)])
        painter.fillRect(QRect(box.left() + left, box.top(), width, box.height()), QColor(colors().found))
    painter.drawText(box, _ONE_LINE, elided)
