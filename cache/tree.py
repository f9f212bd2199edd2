"""One tier's prefix tree: which spans it has, how large their states are, and how many hold each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from cache.rows import DamagedIndexError, Node
from cache.spans import SPAN_TOKENS, Span
from cache.symbols import Symbols, shared_length
from cache.table import Layer, members_of


class SpanTree:
    """A span's record has the span's name. Its children are a set of their symbols, and so in order."""

    def __init__(self, rows: Layer) -> None:
        self._rows = rows
        self.added_bytes = 0  # through this object; negative if more was freed

    def find(self, name: str) -> Node | None:
        row = self._rows.get(name)
        return row if isinstance(row, Node) else None

    def node(self, name: str) -> Node:
        if (node := self.find(name)) is None:
            raise DamagedIndexError
        return node

    def size_of(self, key: str) -> int | None:
        """Of a span's body or checkpoint. None if the tier does not have it."""
        if (node := self.find(key.partition(".")[0])) is None:
            return None
        return node.body_bytes if key == node.span.body else node.checkpoint_bytes

    def path_to(self, name: str) -> tuple[Span, ...]:
        path = [self.node(name).span]
        while path[-1].start:
            path.append(self.node(path[-1].parent).span)
        return tuple(reversed(path))

    def nodes_on(self, path: Iterable[Span]) -> Iterator[Node]:
        """As far as the tree has the path."""
        for span in path:
            if (node := self.find(span.name)) is None:
                return
            yield node

    def children(self, parent: Span) -> Iterator[Span]:
        for member in members_of(self._rows, _children_of(parent.name)):
            yield _span(parent.name, parent.end, member)

    def matches(self, root: str, symbols: Symbols) -> Iterator[tuple[Node, int]]:
        """Spans, each after its parent, and how many of its symbols agree with the sequence.

        Among them are all that agree wholly, and after each of those the child that agrees longest.
        """
        unvisited = list(self._nearest_children(root, 0, symbols))
        while unvisited:
            node = unvisited.pop()
            span = node.span
            if symbols[span.start : span.end].tobytes() != span.symbols.tobytes():
                yield node, shared_length(span.symbols, symbols[span.start :])
                continue
            yield node, len(span.symbols)
            if node.children == 1:
                unvisited.append(self.node(node.only_child))
            elif node.children:
                unvisited += self._nearest_children(span.name, span.end, symbols)

    def hold(self, spans: Sequence[Span], sizes: Mapping[str, int]) -> None:
        """`sizes` has the body of each span that is new to the tree."""
        for span in spans:
            if (node := self.find(span.name)) is None:
                node = Node(span, sizes[span.body])
                self.added_bytes += node.body_bytes
                self._link(span, is_present=True)
            self._rows.put(span.name, replace(node, refcount=node.refcount + 1))

    def release(self, spans: Sequence[Span]) -> None:
        for span in reversed(spans):
            node = self.node(span.name)
            if node.refcount > 1:
                self._rows.put(span.name, replace(node, refcount=node.refcount - 1))
            else:
                self.added_bytes -= node.body_bytes + (node.checkpoint_bytes or 0)
                self._rows.put(span.name, None)
                self._link(span, is_present=False)

    def set_checkpoint(self, name: str, size_bytes: int | None) -> None:
        node = self.node(name)
        self.added_bytes += (size_bytes or 0) - (node.checkpoint_bytes or 0)
        self._rows.put(name, replace(node, checkpoint_bytes=size_bytes))

    def _link(self, span: Span, is_present: bool) -> None:
        self._rows.set_member(_children_of(span.parent), span.symbols.tobytes(), is_present)
        if span.start == 0:
            return
        parent = self.node(span.parent)
        count = parent.children + (1 if is_present else -1)
        only_child = ""
        if count == 1:
            only_child = (span if is_present else next(self.children(parent.span), span)).name
        self._rows.put(span.parent, replace(parent, children=count, only_child=only_child))

    def _nearest_children(self, parent: str, start: int, symbols: Symbols) -> Iterator[Node]:
        is_image = start < len(symbols) and symbols[start] < 0
        run = symbols[start:] if is_image else symbols[start : start + SPAN_TOKENS]
        for member in self._nearest(_children_of(parent), run):
            yield self.node(_span(parent, start, member).name)

    def _nearest(self, name: str, symbols: Symbols) -> Iterator[bytes]:
        """In a sorted set the best match is a neighbour, and every prefix comes before the symbols."""
        yield from self._rows.scan(name, symbols.tobytes(), 1)
        while len(symbols) and (found := self._rows.scan(name, symbols.tobytes() + b"\0", 1, reverse=True)):
            yield found[0]
            before = np.frombuffer(found[0], np.int64)[: len(symbols)]
            differences = np.flatnonzero(before != symbols[: len(before)])
            symbols = symbols[: differences[0] if len(differences) else len(before) - 1]


def _children_of(name: str) -> str:
    return f"children {name}"


def _span(parent: str, start: int, member: bytes) -> Span:
    return Span(parent, start, np.frombuffer(member, np.int64))
