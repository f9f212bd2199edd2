"""Writing blocks into a text document. No HTML is made, so none can be injected."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontInfo,
    QFontMetrics,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextFrameFormat,
    QTextLength,
    QTextTableCellFormat,
    QTextTableFormat,
)

from app.markdown.cjk import CJK_CHARACTER
from app.ui.markdown.blocks import LINE_SEPARATOR, Block, Cell, Kind, Run, Runs
from app.ui.markdown.formulas import Formulas
from app.ui.markdown.worker.jobs import Formula
from app.ui.theme import Colors

# Each table makes every later change to its document slower. Beyond these, rows are set as lines of text.
MAX_TABLES = 600
MAX_CELLS = 10_000

CODE_PADDING = 12
MARKER_GAP = 7
IS_CUT_OFF = QTextBlockFormat.Property.UserProperty

_FULLY_INDENTED_LEVELS = 6  # deeper ones get a third as much, which leaves room for the text
_HEADING_SCALES = {1: 1.4, 2: 1.25, 3: 1.1}
_ALIGNMENTS = {"right": Qt.AlignmentFlag.AlignRight, "center": Qt.AlignmentFlag.AlignHCenter}
_LINE_SPACING = QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value


def quote_indent(depth: int) -> int:
    return round(14 * _indents(depth))


def _indents(depth: int) -> float:
    full = min(depth, _FULLY_INDENTED_LEVELS)
    return full + (depth - full) / 3


@lru_cache(8)
def typesetter(font: str, colors: Colors, muted: bool, scale: float) -> "Typesetter":
    return Typesetter(font, colors, muted, scale)


class Typesetter:
    def __init__(self, font: str, colors: Colors, muted: bool, scale: float) -> None:
        self.colors = colors
        self._scale = scale
        self.font = QFont()
        self.font.fromString(font)
        self._ink = colors.muted if muted else colors.text
        self._em = QFontInfo(self.font).pixelSize()
        self._char_format = cache(self._make_char_format)

    def edge(self, block: Block) -> int:
        """How far its lines are from the side on which they begin."""
        return round(_indents(block.indent) * self._em * 1.9) + quote_indent(block.quoted)

    def marker_overhang(self, block: Block) -> int:
        """A long number pushes its item's first line along."""
        if len(block.marker) <= 3:
            return 0
        width = QFontMetrics(self.font).horizontalAdvance(block.marker)
        return max(0, width + MARKER_GAP - round(self._em * 1.9))

    def write(self, cursor: QTextCursor, block: Block, above: Sequence[Block], formulas: Formulas) -> None:
        """The block goes into the empty paragraph at the cursor."""
        if block.kind is Kind.TABLE and _is_full_of_tables(cursor, len(above)):
            block = _as_text(block)
        cursor.setBlockFormat(self._block_format(block, is_first=not above))
        cursor.setBlockCharFormat(self._char_format(Run(""), block.kind, block.level))
        if block.kind is Kind.TABLE:
            lead = next(each for each in chain([block], reversed(above)) if not each.follows_on)
            self._write_table(cursor, block, lead, formulas)
        else:
            self.write_runs(cursor, block.runs, block, formulas)

    def write_runs(self, cursor: QTextCursor, runs: Runs, block: Block, formulas: Formulas) -> None:
        for run in runs:
            style = replace(run, text="", link="", code=run.code or run.math)
            format = self._char_format(style, block.kind, block.level)
            if (run.bold or block.level) and CJK_CHARACTER.search(run.text):
                format = QTextCharFormat(format)
                format.setFontWeight(QFont.Weight.Bold)  # these fonts seldom have a lighter bold
            if run.link:
                format = self._as_link(format, run.link)
            if run.math:
                inline = block.kind is not Kind.FORMULA
                formula = Formula(run.text, inline, round(self._em * 1.1), self._ink, self._scale)
                formulas.write(cursor, formula, format)
            else:
                cursor.insertText(run.text, format)

    def _as_link(self, plain: QTextCharFormat, address: str) -> QTextCharFormat:
        format = QTextCharFormat(plain)
        format.setForeground(QColor(self.colors.accent))
        format.setFontUnderline(True)
        format.setAnchor(True)
        format.setAnchorHref(address)
        return format

    def _write_table(self, cursor: QTextCursor, block: Block, lead: Block, formulas: Formulas) -> None:
        format = QTextTableFormat()
        format.setBorderCollapse(True)
        format.setBorder(1)
        format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
        format.setBorderBrush(QColor(self.colors.line))
        format.setCellPadding(self._em * min(0.45, 4.5 / len(block.rows[0])))
        format.setLeftMargin(self.edge(block))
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
                if cell.runs:
                    self._write_cell(place.firstCursorPosition(), cell, formulas)
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.setBlockFormat(self._block_format(block, is_first=True))

    def _write_cell(self, cursor: QTextCursor, cell: Cell, formulas: Formulas) -> None:
        format = QTextBlockFormat()
        format.setAlignment(_ALIGNMENTS.get(cell.alignment, Qt.AlignmentFlag.AlignLeft))
        cursor.setBlockFormat(format)
        self.write_runs(cursor, cell.runs, Block(Kind.TEXT), formulas)

    def _block_format(self, block: Block, is_first: bool) -> QTextBlockFormat:
        format = QTextBlockFormat()
        em = self._em
        in_code = block.kind in (Kind.CODE_HEADER, Kind.CODE, Kind.CODE_FOOTER)
        padding = CODE_PADDING if in_code else 0
        if not (is_first or block.follows_on or block.kind in (Kind.CODE, Kind.CODE_FOOTER)):
            format.setTopMargin(em * _gap_ems(block) + padding)
        if block.is_rtl:
            format.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
            format.setRightMargin(self.edge(block))
        else:
            format.setLayoutDirection(Qt.LayoutDirection.LeftToRight)
            format.setLeftMargin(self.edge(block) + padding)
            format.setRightMargin(padding)
        format.setTextIndent(self.marker_overhang(block))
        format.setProperty(IS_CUT_OFF, block.is_cut_off)
        format.setBottomMargin(em * 1.1 if block.kind is Kind.CODE_FOOTER else 0)
        if block.kind in (Kind.CODE_FOOTER, Kind.TABLE):
            height = em * 0.6 if block.kind is Kind.CODE_FOOTER else 0
            format.setLineHeight(height, QTextBlockFormat.LineHeightTypes.FixedHeight.value)
        else:
            format.setLineHeight(em * (0.6 if block.kind is Kind.CODE_HEADER else 0.22), _LINE_SPACING)
        if block.kind is Kind.FORMULA:
            format.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        return format

    def _make_char_format(self, style: Run, kind: Kind, level: int) -> QTextCharFormat:
        font = QFont(self.font)
        format = QTextCharFormat()
        ink = self._ink
        scale = _HEADING_SCALES.get(level, 1)
        if style.code or kind is Kind.CODE:
            font.setFamilies([QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()])
            scale *= 0.9
        if style.code:
            format.setBackground(QColor(self.colors.raised))
        if kind is Kind.CODE_HEADER:
            ink = self.colors.muted
            scale = 0.85
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setWeight(QFont.Weight.DemiBold if style.bold or level else QFont.Weight.Normal)
        font.setItalic(style.italic)
        font.setStrikeOut(style.struck)
        format.setFont(font)
        format.setForeground(QColor(ink))
        return format


def _is_full_of_tables(cursor: QTextCursor, block_count: int) -> bool:
    cell_count = cursor.blockNumber() - block_count
    return cell_count > MAX_CELLS or len(cursor.document().rootFrame().childFrames()) > MAX_TABLES


def _as_text(table: Block) -> Block:
    runs: list[Run] = []
    for row in table.rows:
        runs.append(LINE_SEPARATOR)
        for cell in row:
            runs += [*cell.runs, Run(" | ")]
    return replace(table, kind=Kind.TEXT, runs=tuple(runs[1:]))


def _column_widths(table: Block) -> list[QTextLength]:
    """Shares of the width, from the longest text in each column."""
    longest = [
        max(sum(len(run.text) for run in cell.runs) for cell in cells)
        for cells in zip(*table.rows, strict=True)
    ]
    weights = [(6 + min(length, 120)) ** 0.7 for length in longest]
    return [QTextLength(QTextLength.Type.PercentageLength, 100 * weight / sum(weights)) for weight in weights]


def _gap_ems(block: Block) -> float:
    """The space above a block is small for a list's item, and large for a heading."""
    if block.marker:
        return 0.3
    return 1.0 if block.level else 0.7
