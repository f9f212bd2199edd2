"""A document's code, coloured a window of lines at a time, at a cost that does not grow as it streams in."""

from collections.abc import Sequence

from PySide6.QtGui import QColor, QTextCharFormat, QTextDocument, QTextLayout

from app.ui.markdown.blocks import Block, Kind
from app.ui.markdown.worker.client import worker
from app.ui.markdown.worker.jobs import Code, Coloring, Span

MAX_WINDOW_LINES = 40
MAX_WINDOW_CHARACTERS = 2000  # a single line that is longer stays plain


class Highlighter:
    """Each window starts after a line end that is in no string or comment."""

    def __init__(
        self, document: QTextDocument, blocks: Sequence[Block], numbers: Sequence[int], style: str
    ) -> None:
        """The blocks, and Qt's number for each, are the document's own lists."""
        self._document = document
        self._blocks = blocks
        self._numbers = numbers
        self._style = style
        self._start = 0  # the first block whose colours are not final
        self._shown: dict[int, list[Span]] = {}  # for the blocks from there on
        # These lines begin at `_start`. The last may have grown since their colours were asked for.
        self.awaited: Code | None = None

    def forget_from(self, index: int) -> None:
        """These blocks are being written again."""
        if self.awaited and index <= self._start + self.awaited.text.count("\n"):
            self.awaited = None
        self._start = min(self._start, index)
        self._shown = {line: spans for line, spans in self._shown.items() if line < index}

    def step(self) -> bool:
        """Colours one window, or asks for its colours. True if there is more to do at once."""
        if (code := self.awaited or self._next_window()) is None:
            return False
        if not worker().knows(code):
            self.awaited = code
            worker().ask(code)
            return False
        self.awaited = None
        coloring = worker().result(code)
        if isinstance(coloring, Coloring):
            self._show(coloring.lines)
        if code != self._next_window():
            return True
        end = self._start + code.text.count("\n") + 1
        if end + 1 >= len(self._blocks):  # only the footer follows, so more lines may come
            return False
        goes_on = self._blocks[end].kind is Kind.CODE
        if goes_on and isinstance(coloring, Coloring) and coloring.safe_lines:
            end = self._start + coloring.safe_lines
        self._start = end
        self._shown = {line: spans for line, spans in self._shown.items() if line >= end}
        return True

    def _next_window(self) -> Code | None:
        blocks = self._blocks
        while self._start < len(blocks) and not _can_be_colored(blocks[self._start]):
            self._start += 1
        lines: list[str] = []
        characters = 0
        for block in blocks[self._start : self._start + MAX_WINDOW_LINES]:
            if not _can_be_colored(block) or characters + len(block.runs[0].text) > MAX_WINDOW_CHARACTERS:
                break
            lines.append(block.runs[0].text)
            characters += len(lines[-1])
        return Code("\n".join(lines), blocks[self._start].language, self._style) if lines else None

    def _show(self, lines: list[list[Span]]) -> None:
        changed = []
        for index, spans in enumerate(lines, self._start):
            if self._shown.get(index, []) != spans:
                self._shown[index] = spans
                changed.append(self._document.findBlockByNumber(self._numbers[index]))
                changed[-1].layout().setFormats(list(map(_format_range, spans)))
        if changed:
            start = changed[0].position()
            self._document.markContentsDirty(start, changed[-1].position() + changed[-1].length() - start)


def _can_be_colored(block: Block) -> bool:
    return bool(block.language) and len(block.runs[0].text) <= MAX_WINDOW_CHARACTERS


def _format_range(span: Span) -> QTextLayout.FormatRange:
    format = QTextCharFormat()
    format.setForeground(QColor(span.color))
    colored = QTextLayout.FormatRange()
    colored.start = span.start
    colored.length = span.length
    colored.format = format
    return colored
