"""Finding how much of a prompt the tree already holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from cache.spans import Identity, Span
from cache.symbols import Symbols, shared_length
from cache.tree import SpanTree

# Unrelated messages open with the same few tokens. A restore takes those along, but is not made for them.
WORTH_RESTORING = 16


@dataclass(frozen=True)
class Route:
    spans: tuple[Span, ...]  # from the root; the last may reach past `end`
    end: int  # where reading would resume
    known: int  # how far the symbols match, usable or not
    solid: int  # where it would resume without such a few

    def beats(self, position: int) -> bool:
        return self.solid > position


def find_route(trees: Sequence[SpanTree], identity: Identity, symbols: Symbols, by_checkpoint: bool) -> Route:
    """The furthest place to resume. A model that cannot rewind resumes only at a checkpoint."""
    visited: dict[str, Span] = {}
    best, end, known, solid = identity.root, 0, 0, 0
    open_ends = [(identity.root, 0)]
    while open_ends:
        parent, start = open_ends.pop()
        rest = symbols[start:]
        for span in (span for tree in trees for span in tree.nearest_children(parent, start, rest)):
            if span.name in visited:
                continue
            visited[span.name] = span
            whole = rest[: len(span.symbols)].tobytes() == span.symbols.tobytes()
            matched = len(span.symbols) if whole else shared_length(span.symbols, rest)
            if whole:
                open_ends.append((span.name, span.end))
            if by_checkpoint:
                usable = whole and any(tree.size_of(span.checkpoint) is not None for tree in trees)
            else:
                usable = matched > 0
            known = max(known, span.start + matched)
            if usable and (whole or matched >= WORTH_RESTORING):
                solid = max(solid, span.start + matched)
            if usable and span.start + matched > end:
                best, end = span.name, span.start + matched
    path = []
    while best in visited:
        path.append(visited[best])
        best = visited[best].parent
    return Route(tuple(reversed(path)), end, known, solid)
