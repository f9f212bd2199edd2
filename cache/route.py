"""Finding how much of a prompt the tree already holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from cache.spans import Identity, Span
from cache.symbols import Symbols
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
    for tree in trees:
        for node, matched in tree.matches(identity.root, symbols):
            span = node.span
            visited[span.name] = span
            reach = span.start + matched
            is_whole = matched == len(span.symbols)
            known = max(known, reach)
            is_usable = is_whole and node.checkpoint_bytes is not None if by_checkpoint else matched > 0
            if is_usable and (is_whole or matched >= WORTH_RESTORING):
                solid = max(solid, reach)
            if is_usable and reach > end:
                best = span.name
                end = reach
    path = []
    while best in visited:
        path.append(visited[best])
        best = visited[best].parent
    return Route(tuple(reversed(path)), end, known, solid)
