"""What is drawn behind a document's text: list markers, quotation bars, rules, and the ground under code."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from app.ui.markdown.blocks import Block, Kind
from app.ui.markdown.document import StreamedDocument
from app.ui.markdown.typesetter import CODE_PADDING, MARKER_GAP, quote_indent

_OUT_OF_SIGHT = 100  # pixels: far enough to hide a rounded corner


def decorate(painter: QPainter, document: StreamedDocument, visible: range, code_ground: QColor) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(document.defaultFont())
    for index in visible:
        _draw_margin(painter, document, document.blocks[index], document.box(index))
    painter.setBrush(code_ground)
    _draw_code_grounds(painter, document, visible)


def _draw_margin(painter: QPainter, document: StreamedDocument, block: Block, box: QRectF) -> None:
    setter = document.typesetter
    width = document.textWidth()
    edge = setter.edge(block)

    def area(start: float, length: float, top: float, height: float) -> QRectF:
        """Measured from the side on which the block's lines begin."""
        return QRectF(width - start - length if block.is_rtl else start, top, length, height)

    if block.marker:
        room = area(0, edge + setter.marker_overhang(block) - MARKER_GAP, box.top(), box.height())
        painter.setPen(QColor(setter.colors.muted))
        painter.setLayoutDirection(
            Qt.LayoutDirection.RightToLeft if block.is_rtl else Qt.LayoutDirection.LeftToRight
        )
        painter.drawText(room, Qt.AlignmentFlag.AlignTrailing | Qt.TextFlag.TextDontClip, block.marker)
    for depth in range(block.quoted):
        painter.fillRect(
            area(quote_indent(depth), 3, box.top(), box.height() + 4), QColor(setter.colors.line)
        )
    if block.kind is Kind.RULE:
        painter.fillRect(area(edge, width, box.center().y(), 1), QColor(setter.colors.line))


def _draw_code_grounds(painter: QPainter, document: StreamedDocument, visible: range) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    top = None
    for index in visible:
        block = document.blocks[index]
        if block.kind is Kind.CODE_HEADER:
            top = document.box(index).top() - (CODE_PADDING / 2 if index else 0)
        elif block.kind in (Kind.CODE, Kind.CODE_FOOTER) and top is None:
            top = document.box(index).top() - _OUT_OF_SIGHT
        if top is not None and (block.kind is Kind.CODE_FOOTER or index == visible[-1]):
            box = document.box(index)
            bottom = box.center().y() if block.kind is Kind.CODE_FOOTER else box.bottom() + _OUT_OF_SIGHT
            left = document.typesetter.edge(block)
            painter.drawRoundedRect(QRectF(left, top, document.textWidth() - left, bottom - top), 8, 8)
            top = None
