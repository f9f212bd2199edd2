"""The edges of the prefix tree, and the conversations and pins that hold them.

Where a sequence is cut depends on the sequence alone, and a span is named after everything that
leads up to it. Equal prefixes therefore meet in the same spans, and no span is ever split.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_hexdigest

from cache.symbols import Symbols, image_edges

State = NDArray[np.uint8]

# Bounds what a fork inside a message stores twice, and what a restore loads only to drop.
SPAN_TOKENS = 256


@dataclass(frozen=True)
class Identity:
    """All that decides a state's bytes besides the symbols."""

    model: str
    steering: str = ""

    @cached_property
    def root(self) -> str:
        return xxh3_128_hexdigest(repr((self.model, self.steering)).encode())


@dataclass(frozen=True, eq=False)
class Span:
    parent: str
    start: int
    symbols: Symbols

    @cached_property
    def name(self) -> str:
        return xxh3_128_hexdigest(f"{self.parent} {self.start} ".encode() + self.symbols.tobytes())

    @property
    def end(self) -> int:
        return self.start + len(self.symbols)

    @cached_property
    def body(self) -> str:
        """The key of the state for this run of positions."""
        return f"{self.name}.span"

    @cached_property
    def checkpoint(self) -> str:
        """The key of the state that cannot be rewound, as it was at the end of this span."""
        return f"{self.name}.checkpoint"


@dataclass(frozen=True)
class Mark:
    """Where a message ends in the sequence."""

    id: str
    end: int
    is_system: bool = False


@dataclass(frozen=True, eq=False)
class Entry:
    """A conversation or a pin: a path from the root, known by the id of its last message."""

    identity: Identity
    title: str
    marks: tuple[Mark, ...]
    path: tuple[Span, ...]
    pinned: bool = False
    temporary: bool = False  # kept off the disk
    revision: str = ""  # of a pin's text: it differs once that has been edited

    @classmethod
    def of(
        cls,
        identity: Identity,
        title: str,
        symbols: Symbols,
        marks: Sequence[Mark],
        pinned: bool = False,
        temporary: bool = False,
    ) -> Self:
        ends = (mark.end for mark in marks if mark.end < len(symbols))
        path: list[Span] = []
        for first, last in pairwise(sorted({0, len(symbols), *ends, *image_edges(symbols)})):
            step = last - first if symbols[first] < 0 else SPAN_TOKENS  # an image is never cut
            for start in range(first, last, step):
                run = symbols[start : min(start + step, last)].copy()
                path.append(Span(path[-1].name if path else identity.root, start, run))
        return cls(identity, title, tuple(marks), tuple(path), pinned, temporary)

    @property
    def id(self) -> str:
        return self.marks[-1].id

    @cached_property
    def key(self) -> str:
        return entry_key(self.identity, self.id)

    @cached_property
    def ids(self) -> frozenset[str]:
        return frozenset(mark.id for mark in self.marks)

    @property
    def tokens(self) -> int:
        return self.path[-1].end if self.path else 0

    def continues(self, earlier: "Entry") -> bool:
        return earlier.id in self.ids and earlier.identity == self.identity

    def before(self, ids: Container[str]) -> Self:
        """What is left when these messages and all that follows them are deleted."""
        marks = tuple(takewhile(lambda mark: mark.id not in ids, self.marks))
        end = marks[-1].end if marks else 0
        return replace(self, marks=marks, path=tuple(span for span in self.path if span.end <= end))


def entry_key(identity: Identity, last_id: str) -> str:
    return f"{identity.root} {last_id}"


def shared_spans(first: Sequence[Span], second: Sequence[Span]) -> int:
    """How many spans two paths have in common."""
    return sum(one.name == other.name for one, other in zip(first, second, strict=False))


class Source(Protocol):
    """A sequence, as the cache sees it. The bytes stay opaque."""

    @property
    def checkpoints(self) -> Mapping[int, State]: ...

    def span_bytes(self, tokens: int) -> int: ...

    def cut(self, start: int, end: int) -> State: ...
