"""Finding how much of a prompt the tree already holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from cache.spans import Identity, Span
from cache.symbols import Symbols
from cache.tree import SpanTree

# Unrelated messages open with the same few tokens. A restore takes those along, but is not made for them.
WORTH_RESTORING = 16


@dataclass(frozen=True)
class PrefixMatch:
    spans: tuple[Span, ...]  # from the root; the last may reach past the usable tokens
    usable_tokens: int  # prefill would resume after so many
    matched_tokens: int  # so many are the same, whether or not a state lets them be used
    worthwhile_tokens: int  # the usable ones, less a last few that are not worth a restore by themselves

    def beats(self, position: int) -> bool:
        return self.worthwhile_tokens > position


def match_prefix(
    trees: Sequence[SpanTree], identity: Identity, symbols: Symbols, by_checkpoint: bool
) -> PrefixMatch:
    """The furthest place to resume. A model that cannot rewind resumes only at a checkpoint."""
    visited: dict[str, Span] = {}
    best = identity.root
    usable_tokens = matched_tokens = worthwhile_tokens = 0
    for tree in trees:
        for node, matched in tree.matches(identity.root, symbols):
            span = node.span
            visited[span.name] = span
            reach = span.start + matched
            is_whole = matched == len(span.symbols)
            matched_tokens = max(matched_tokens, reach)
            is_usable = is_whole and node.checkpoint_bytes is not None if by_checkpoint else matched > 0
            if is_usable and (is_whole or matched >= WORTH_RESTORING):
                worthwhile_tokens = max(worthwhile_tokens, reach)
            if is_usable and reach > usable_tokens:
                best = span.name
                usable_tokens = reach
    path = []
    while best in visited:
        path.append(visited[best])
        best = visited[best].parent
    return PrefixMatch(tuple(reversed(path)), usable_tokens, matched_tokens, worthwhile_tokens)
