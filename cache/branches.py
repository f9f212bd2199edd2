"""Reading the text of a prompt's other branches out of the prefix tree."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from cache.spans import Identity, Span
from cache.symbols import Symbols
from cache.tree import SpanTree

MAX_SPANS = 96
# A branch comes with this much of what led up to it, so that its first words can be matched.
LEAD_IN_TOKENS = 16


def branches(
    trees: Sequence[SpanTree], identity: Identity, symbols: Symbols, min_shared: int
) -> list[Symbols]:
    """Those that part last come first. They have at most MAX_SPANS spans in all."""
    runs: list[list[Symbols]] = []
    seen: set[str] = set()
    previous = ""
    for tree in trees:
        for span, lead_in in islice(_off_the_path(tree, identity, symbols, min_shared), MAX_SPANS):
            if span.name in seen or len(seen) == MAX_SPANS:
                continue
            if span.parent != previous:
                runs.append([lead_in])
            runs[-1].append(span.symbols)
            seen.add(span.name)
            previous = span.name
    return [np.concatenate(run) for run in runs]


def _off_the_path(
    tree: SpanTree, identity: Identity, symbols: Symbols, min_shared: int
) -> Iterator[tuple[Span, Symbols]]:
    """Each span with its lead-in, depth first."""
    matches = [(node, node.span.start + count) for node, count in tree.matches(identity.root, symbols)]
    on_path = {node.span.name for node, reach in matches if reach == node.span.end}
    for node, reach in sorted(matches, key=lambda match: -match[1]):
        if reach < min_shared:
            return
        is_on_path = node.span.name in on_path
        if is_on_path and (not node.children or node.only_child in on_path):
            continue
        for root in tree.children(node.span) if is_on_path else [node.span]:
            if root.name not in on_path:
                yield from _subtree(tree, root, symbols[: root.start][-LEAD_IN_TOKENS:])


def _subtree(tree: SpanTree, span: Span, lead_in: Symbols) -> Iterator[tuple[Span, Symbols]]:
    yield span, lead_in
    for child in tree.children(span):
        yield from _subtree(tree, child, span.symbols[-LEAD_IN_TOKENS:])
