"""Writing blocks into a text document. No HTML is made, so none can be injected."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain

from msgspec.structs import replace
from pygments.styles import get_style_by_name
from pygments.token import string_to_tokentype
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontInfo,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextImageFormat,
    QTextLength,
    QTextTableCellFormat,
    QTextTableFormat,
)

from app.ui.markdown.blocks import Block, Cell, Kind, Run, Runs
from app.ui.markdown.formulas import formula_image
from app.ui.theme import Colors

CODE_PADDING = 12
QUOTE_INDENT = 14
LATEX = QTextCharFormat.Property.ImageAltText

_HEADING_SCALES = {1: 1.4, 2: 1.25, 3: 1.1}
_ALIGNMENTS = {"right": Qt.AlignmentFlag.AlignRight, "center": Qt.AlignmentFlag.AlignHCenter}
_LINE_SPACING = QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value


@lru_cache(8)
def typesetter(font: str, colors: Colors, muted: bool, scale: float) -> "Typesetter":
    return Typesetter(font, colors, muted, scale)


class Typesetter:
    def __init__(self, font: str, colors: Colors, muted: bool, scale: float) -> None:
        self.font, self.colors, self._scale = QFont(), colors, scale
        self.font.fromString(font)
        self._ink = colors.muted if muted else colors.text
        self._em = QFontInfo(self.font).pixelSize()
        self._char_format = cache(self._make_char_format)

    def left_edge(self, block: Block) -> int:
        return round(block.indent * self._em * 1.9) + block.quoted * QUOTE_INDENT

    def write(self, cursor: QTextCursor, block: Block, above: Sequence[Block]) -> None:
        """Into the empty paragraph at the cursor."""
        cursor.setBlockFormat(self._block_format(block, is_first=not above))
        cursor.setBlockCharFormat(self._char_format(Run(""), block.kind, block.level))
        if block.kind is Kind.TABLE:
            self._write_table(
                cursor, block, next(each for each in chain([block], reversed(above)) if not each.follows_on)
            )
        else:
            self.write_runs(cursor, block.runs, block)

    def write_runs(self, cursor: QTextCursor, runs: Runs, block: Block) -> None:
        for run in runs:
            if not (run.math and self._write_formula(cursor, run.text, block.kind is not Kind.FORMULA)):
                style = replace(run, text="", code=run.code or run.math)
                cursor.insertText(run.text, self._char_format(style, block.kind, block.level))

    def _write_formula(self, cursor: QTextCursor, latex: str, inline: bool) -> bool:
        if (image := formula_image(latex, round(self._em * 1.1), self._ink, inline, self._scale)) is None:
            return False
        name = f"formula:{image.cacheKey()}"
        cursor.document().addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        format = QTextImageFormat()
        format.setName(name)
        format.setProperty(LATEX, f"${latex}$" if inline else f"$${latex}$$")
        format.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        cursor.insertImage(format)
        return True

    def _write_table(self, cursor: QTextCursor, block: Block, lead: Block) -> None:
        format = QTextTableFormat()
        format.setBorderCollapse(True)
        format.setBorder(1)
        format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        format.setBorderBrush(QColor(self.colors.line))
        format.setCellPadding(self._em * 0.45)
        format.setLeftMargin(self.left_edge(block))
        format.setColumnWidthConstraints(_column_widths(lead))
        format.setTopMargin(-1 if block.follows_on else 0)
        table = cursor.insertTable(len(block.rows), len(block.rows[0]), format)
        for row, cells in enumerate(block.rows):
            for column, cell in enumerate(cells):
                place = table.cellAt(row, column)
                if row == 0 and not block.follows_on:
                    shaded = QTextTableCellFormat()
                    shaded.setBackground(QColor(self.colors.raised))
                    place.setFormat(shaded)
                self._write_cell(place.firstCursorPosition(), cell)
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.setBlockFormat(self._block_format(block, is_first=True))

    def _write_cell(self, cursor: QTextCursor, cell: Cell) -> None:
        format = QTextBlockFormat()
        format.setAlignment(_ALIGNMENTS.get(cell.alignment, Qt.AlignmentFlag.AlignLeft))
        cursor.setBlockFormat(format)
        self.write_runs(cursor, cell.runs, Block(Kind.TEXT))

    def _block_format(self, block: Block, is_first: bool) -> QTextBlockFormat:
        format, em = QTextBlockFormat(), self._em
        in_code = block.kind in (Kind.CODE_HEADER, Kind.CODE, Kind.CODE_FOOTER)
        gap = 0.3 if block.marker else 1.0 if block.level else 0.7
        if not (is_first or block.follows_on or block.kind in (Kind.CODE, Kind.CODE_FOOTER)):
            format.setTopMargin(em * gap + CODE_PADDING * in_code)
        format.setLeftMargin(self.left_edge(block) + CODE_PADDING * in_code)
        format.setBottomMargin(em * 1.1 * (block.kind is Kind.CODE_FOOTER))
        format.setRightMargin(CODE_PADDING * in_code)
        if block.kind in (Kind.CODE_FOOTER, Kind.TABLE):
            format.setLineHeight(
                em * 0.6 * (block.kind is Kind.CODE_FOOTER),
                QTextBlockFormat.LineHeightTypes.FixedHeight.value,
            )
        else:
            format.setLineHeight(em * (0.6 if block.kind is Kind.CODE_HEADER else 0.22), _LINE_SPACING)
        if block.kind is Kind.FORMULA:
            format.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        return format

    def _make_char_format(self, style: Run, kind: Kind, level: int) -> QTextCharFormat:
        font, format, ink = QFont(self.font), QTextCharFormat(), self._ink
        scale = _HEADING_SCALES.get(level, 1)
        if style.code or kind is Kind.CODE:
            font.setFamilies([QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
            scale *= 0.9
        if style.code:
            format.setBackground(QColor(self.colors.raised))
        if kind is Kind.CODE_HEADER:
            ink, scale = self.colors.muted, 0.85
        if style.syntax:
            theme, token = get_style_by_name(self.colors.code_style), string_to_tokentype(style.syntax[6:])
            known = next(each for each in reversed(token.split()) if theme.styles_token(each))
            ink = f"#{color}" if (color := theme.style_for_token(known)["color"]) else ink
        if style.link:
            ink = self.colors.accent
            font.setUnderline(True)
            format.setAnchor(True)
            format.setAnchorHref(style.link)
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setWeight(QFont.Weight.DemiBold if style.bold or level else QFont.Weight.Normal)
        font.setItalic(style.italic)
        font.setStrikeOut(style.struck)
        format.setFont(font)
        format.setForeground(QColor(ink))
        return format


def _column_widths(table: Block) -> list[QTextLength]:
    """Shares of the width, from the longest text in each column."""
    longest = [
        max(sum(len(run.text) for run in cell.runs) for cell in cells)
        for cells in zip(*table.rows, strict=True)
    ]
    weights = [(6 + min(length, 120)) ** 0.7 for length in longest]
    return [QTextLength(QTextLength.Type.PercentageLength, 100 * weight / sum(weights)) for weight in weights]
