"""A text document that follows a growing text, and rewrites only what changed."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QObject
from PySide6.QtGui import QTextCursor, QTextDocument

from app.ui.markdown.blocks import Block, Kind, Run, Runs
from app.ui.markdown.parser import Parsed
from app.ui.markdown.typesetter import Typesetter


class StreamedDocument(QTextDocument):
    def __init__(self, parent: QObject, parse: Callable[[str, str], Parsed], typesetter: Typesetter) -> None:
        super().__init__(parent)
        self.setUndoRedoEnabled(False)
        self.setDocumentMargin(0)
        self.setDefaultFont(typesetter.font)
        self._parse, self.typesetter = parse, typesetter
        self.text = ""
        self.blocks: list[Block] = []
        self.starts: list[int] = []  # each block's position
        self._finished_blocks, self._finished_characters, self._table_head = 0, 0, ""

    def follow(self, text: str) -> None:
        if not text.startswith(self.text):
            self._finished_blocks, self._finished_characters, self._table_head = 0, 0, ""
        self.text, first = text, self._finished_blocks
        parsed = self._parse(text[self._finished_characters :], self._table_head)
        self._table_head = parsed.table_head
        self._finished_blocks += parsed.finished_blocks
        self._finished_characters += parsed.finished_characters
        same = 0
        for old, new in zip(self.blocks[first:], parsed.blocks, strict=False):
            if old is not new and old != new:
                break
            same += 1
        cursor = QTextCursor(self)
        cursor.beginEditBlock()
        self._rewrite(cursor, first + same, parsed.blocks[same:])
        cursor.endEditBlock()

    def code_at(self, header: int) -> str:
        lines = []
        for block in self.blocks[header + 1 :]:
            if block.kind is not Kind.CODE:
                break
            lines.append("".join(run.text for run in block.runs))
        return "\n".join(lines)

    def _rewrite(self, cursor: QTextCursor, index: int, blocks: list[Block]) -> None:
        grown = _growth(self.blocks[index], blocks[0]) if blocks and index < len(self.blocks) else None
        self._truncate(cursor, index + (grown is not None))
        if grown is not None:  # appending leaves a selection inside the block as it is
            self.blocks[index], *blocks = blocks
            self.typesetter.write_runs(cursor, grown, self.blocks[index])
        for block in blocks:
            if self.blocks:
                cursor.insertBlock()
            self.starts.append(cursor.position())
            self.typesetter.write(cursor, block, self.blocks)
            self.blocks.append(block)

    def _truncate(self, cursor: QTextCursor, count: int) -> None:
        if count < len(self.blocks):
            cursor.setPosition(max(0, self.starts[count] - 1))
            kept_format = cursor.blockFormat()
            cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
            cursor.setBlockFormat(kept_format)
            del self.blocks[count:], self.starts[count:]
        cursor.movePosition(QTextCursor.MoveOperation.End)


def _growth(old: Block, new: Block) -> Runs | None:
    """What the new block adds to the old one, if that is all the difference."""
    count = len(old.runs)
    if not 0 < count <= len(new.runs) or replace(old, runs=new.runs) != new:
        return None
    last, longer = old.runs[-1], new.runs[count - 1]
    if old.runs[:-1] != new.runs[: count - 1] or replace(last, text=longer.text) != longer:
        return None
    if not longer.text.startswith(last.text) or (last.math and last != longer):
        return None
    rest: Run = replace(longer, text=longer.text[len(last.text) :])
    return ((rest,) if rest.text else ()) + new.runs[count:]
