"""Finding how much of a prompt the tree already holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from cache.ledger import Ledger
from cache.spans import Identity, Span
from cache.symbols import Symbols, shared_length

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


def find_route(ledgers: Sequence[Ledger], identity: Identity, symbols: Symbols, by_checkpoint: bool) -> Route:
    """The furthest place to resume. A model that cannot rewind resumes only at a checkpoint."""
    trees = [ledger.children() for ledger in ledgers]
    visited: dict[str, Span] = {}
    best, end, known, solid = identity.root, 0, 0, 0
    open_names, raw = [identity.root], symbols.tobytes()
    while open_names:
        parent = open_names.pop()
        for span in (span for tree in trees for span in tree.get(parent, ())):
            if span.name in visited:
                continue
            visited[span.name] = span
            whole = raw.startswith(span.symbols.data, span.start * symbols.itemsize)
            matched = len(span.symbols) if whole else shared_length(span.symbols, symbols[span.start :])
            if whole:
                open_names.append(span.name)
            if by_checkpoint:
                usable = whole and any(span.checkpoint in ledger.sizes for ledger in ledgers)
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
