"""A text document that follows a growing text, and rewrites only what changed."""

from collections import deque
from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QObject, QRectF
from PySide6.QtGui import QTextCursor, QTextDocument

from app.ui.markdown.blocks import Block, Kind, Run, Runs
from app.ui.markdown.formulas import Formulas
from app.ui.markdown.highlight import Highlighter
from app.ui.markdown.parser import Parsed
from app.ui.markdown.typesetter import Typesetter

MAX_WEIGHT_PER_STEP = 600  # a step writes blocks until their weights add up to this


class StreamedDocument(QTextDocument):
    def __init__(self, parent: QObject, parse: Callable[[str, str], Parsed], typesetter: Typesetter) -> None:
        super().__init__(parent)
        self.setUndoRedoEnabled(False)
        self.setDocumentMargin(0)
        self.setDefaultFont(typesetter.font)
        self._parse = parse
        self.typesetter = typesetter
        self.text = ""
        self.blocks: list[Block] = []
        self.numbers: list[int] = []  # Qt's number for each block; Qt counts table cells too
        self.formulas = Formulas(self)
        self.highlighter = Highlighter(self, self.blocks, self.numbers, typesetter.colors.code_style)
        self._unwritten: deque[Block] = deque()
        self._finished_blocks = 0
        self._finished_characters = 0
        self._head = ""
        self._is_parsed = True

    @property
    def is_written(self) -> bool:
        return self._is_parsed and not self._unwritten

    def follow(self, text: str) -> None:
        """The steps that follow bring the document to this text."""
        if not text.startswith(self.text):
            self._finished_blocks = 0
            self._finished_characters = 0
            self._head = ""
            self._unwritten.clear()
        self.text = text
        self._is_parsed = False

    def step(self) -> None:
        """Parses at most one piece of the text, and writes a bounded part of it."""
        cursor = QTextCursor(self)
        cursor.beginEditBlock()
        if not self._unwritten:
            self._take_piece(cursor)
        cursor.movePosition(QTextCursor.MoveOperation.End)
        weight = 0
        while self._unwritten and weight < MAX_WEIGHT_PER_STEP:
            weight += weight_of(self._unwritten[0])
            self._append(cursor, self._unwritten.popleft())
        cursor.endEditBlock()

    def box(self, index: int) -> QRectF:
        return self.documentLayout().blockBoundingRect(self.findBlockByNumber(self.numbers[index]))

    def code_at(self, header: int) -> str:
        parts = []
        for block in self.blocks[header + 1 :]:
            if block.kind is not Kind.CODE:
                break
            parts += ["" if block.is_cut_off else "\n", block.runs[0].text]
        return "".join(parts[1:])

    def _take_piece(self, cursor: QTextCursor) -> None:
        first = self._finished_blocks
        parsed = self._parse(self.text[self._finished_characters :], self._head)
        self._head = parsed.head
        self._finished_blocks += parsed.finished_blocks
        self._finished_characters += parsed.finished_characters
        self._is_parsed = parsed.reaches_end
        same = 0
        for old, new in zip(self.blocks[first : first + len(parsed.blocks)], parsed.blocks, strict=False):
            if old != new:
                break
            same += 1
        if parsed.reaches_end or same < len(parsed.blocks):
            self._rewrite(cursor, first + same, parsed.blocks[same:])

    def _rewrite(self, cursor: QTextCursor, index: int, blocks: list[Block]) -> None:
        grown = _growth(self.blocks[index], blocks[0]) if blocks and index < len(self.blocks) else None
        self._truncate(cursor, index + (grown is not None))
        self._unwritten.extend(blocks)
        if grown is not None:  # appending leaves a selection inside the block as it is
            self.blocks[index] = self._unwritten.popleft()
            self.typesetter.write_runs(cursor, grown, self.blocks[index], self.formulas)

    def _append(self, cursor: QTextCursor, block: Block) -> None:
        if self.blocks:
            cursor.insertBlock()
        self.numbers.append(cursor.blockNumber())
        self.typesetter.write(cursor, block, self.blocks, self.formulas)
        self.blocks.append(block)

    def _truncate(self, cursor: QTextCursor, count: int) -> None:
        if count < len(self.blocks):
            self.formulas.forget_from(self.numbers[count])
            self.highlighter.forget_from(count)
            cursor.setPosition(max(0, self.findBlockByNumber(self.numbers[count]).position() - 1))
            kept_format = cursor.blockFormat()
            kept_colors = cursor.block().layout().formats() if count else []
            cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
            cursor.setBlockFormat(kept_format)
            cursor.block().layout().setFormats(kept_colors)
            del self.blocks[count:]
            del self.numbers[count:]
        cursor.movePosition(QTextCursor.MoveOperation.End)


def weight_of(block: Block) -> int:
    """About how long it takes to write and lay out, where a run of text takes 1."""
    cells = [cell for row in block.rows for cell in row]
    return 2 + len(block.runs) + sum(3 + len(cell.runs) for cell in cells)


def _growth(old: Block, new: Block) -> Runs | None:
    """What the new block adds to the old one, if that is all the difference."""
    count = len(old.runs)
    if not 0 < count <= len(new.runs) or replace(old, runs=new.runs) != new:
        return None
    last = old.runs[-1]
    longer = new.runs[count - 1]
    if old.runs[:-1] != new.runs[: count - 1] or replace(last, text=longer.text) != longer:
        return None
    if not longer.text.startswith(last.text) or (last.math and last != longer):
        return None
    rest: Run = replace(longer, text=longer.text[len(last.text) :])
    return ((rest,) if rest.text else ()) + new.runs[count:]
