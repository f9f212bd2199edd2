"""The words on show, each traced to its place in the Markdown that it was set from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtGui import QTextFragment

from app.markdown.cjk import CJK
from app.ui.markdown.document import StreamedDocument
from app.ui.markdown.formulas import LATEX

# In scripts that put no spaces around words, each character counts as one.
_LETTERS = rf"[^\W{CJK}]+"
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\w")
_LINK_ADDRESS = re.compile(r"[^\w\]]*\]\([^)\n]*")
_MAX_HIDDEN_CHARACTERS = 1000  # between one word and the next


@dataclass(frozen=True)
class Word:
    text: str
    offset: int  # in the source, in code points
    start: int  # in the document, in Qt's units
    end: int


def words_of(document: StreamedDocument, source: str) -> Iterator[Word]:
    """The source has the same words in the same order, with markup between them.

    The markup that has words of its own is stepped over: a list's numbers, formulas and links' addresses.
    """
    reader = _Reader(source)
    markers = {number: block.marker for number, block in zip(document.numbers, document.blocks, strict=True)}
    block = document.firstBlock()
    while block.isValid():
        reader.pass_over(markers.get(block.blockNumber(), ""))
        part = block.begin()
        while not part.atEnd():
            yield from _words_in(part.fragment(), reader)
            part += 1
        block = block.next()


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._offset = 0

    def find(self, word: str) -> int | None:
        """None if the source spells it in another way, as with an entity."""
        offset = self._source.find(word, self._offset, self._offset + _MAX_HIDDEN_CHARACTERS + len(word))
        if offset < 0:
            return None
        self._offset = offset + len(word)
        return offset

    def pass_over(self, text: str) -> None:
        for word in _WORD.findall(text):
            self.find(word)

    def pass_over_address(self) -> None:
        if address := _LINK_ADDRESS.match(self._source, self._offset):
            self._offset = address.end()


def _words_in(fragment: QTextFragment, reader: _Reader) -> Iterator[Word]:
    style = fragment.charFormat()
    text = fragment.text()
    if style.isImageFormat():
        reader.pass_over(style.stringProperty(LATEX))
    end = fragment.position()
    counted = 0
    for match in _WORD.finditer(text):
        start = end + _units(text[counted : match.start()])
        end = start + _units(match[0])
        counted = match.end()
        if (offset := reader.find(match[0])) is not None:
            yield Word(match[0], offset, start, end)
    if style.isAnchor():
        reader.pass_over_address()


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2
