"""Cutting a file into passages, and saying where in the file one lies."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from app.passages.sizes import rough_tokens
from app.store.records import Attachment, Passage
from engine.errors import RefusedError

PASSAGE_TOKENS = 200

_MAX_CHARACTERS = PASSAGE_TOKENS * 4
_TOKENS_AROUND_PASSAGE = 20  # its file's name and its place
_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "、", "，"))  # the best first
_LINE_START = re.compile(r"^(?!\Z)", re.MULTILINE)


class Span(NamedTuple):
    """A passage, without a copy of its text."""

    file: Attachment
    start: int
    end: int
    line: int  # in which it starts, from 1

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end].rstrip()

    @property
    def place(self) -> str:
        if page := bisect_right(self.file.page_starts, self.start):
            return f"page {page}"
        last = self.line + self.text.count("\n")
        return f"line {last}" if last == self.line else f"lines {self.line}–{last}"


def spans_of(file: Attachment, first: int = 0) -> Iterator[Span]:
    """From that character on. They hold all but white space, and none leaves its page."""
    text = file.text
    line = text.count("\n", 0, first) + 1
    page_starts = [start for start in file.page_starts if first < start < len(text)]
    for start, page_end in pairwise(sorted({first, *page_starts, max(first, len(text))})):
        while start < page_end:
            span = Span(file, start, _end_of_passage(text, start, page_end), line)
            if span.text:
                yield span
            line += text.count("\n", start, span.end)
            start = span.end


def spans_from(file: Attachment, number: int) -> Iterator[Span]:
    """From that page on, or from that line if the file has no pages."""
    starts = file.page_starts or [line.start() for line in _LINE_START.finditer(file.text)]
    if not 0 < number <= len(starts):
        raise RefusedError(f"{file.name} has {'pages' if file.page_starts else 'lines'} 1 to {len(starts)}.")
    return spans_of(file, max(0, starts[number - 1]))


def passages_within(spans: Iterable[Span], max_tokens: int) -> tuple[Passage, ...]:
    """As many of the first as fit, and at least one."""
    passages: list[Passage] = []
    tokens = 0
    for span in spans:
        tokens += rough_tokens(span.text) + _TOKENS_AROUND_PASSAGE
        if passages and tokens > max_tokens:
            break
        passages.append(Passage(span.file.name, span.text, span.start, span.place))
    return tuple(passages)


def _end_of_passage(text: str, start: int, page_end: int) -> int:
    longest = text[start : min(start + _MAX_CHARACTERS, page_end)]
    length = len(longest) * PASSAGE_TOKENS // max(rough_tokens(longest), PASSAGE_TOKENS)
    if start + length == page_end:
        return page_end
    for marks in _BREAKS:
        ends = [longest.rfind(mark, length // 3, length) + len(mark) for mark in marks]
        if max(ends) > length // 3:
            return start + max(ends)
    return start + length
