"""The states of a conversation or pin that are at hand to be stored."""

from collections.abc import Iterator
from dataclasses import dataclass

from cache.spans import Entry, Source, Span, State
from cache.tier import Tier


@dataclass(frozen=True)
class Offer:
    """From a sequence and from RAM, or without a source from RAM alone."""

    entry: Entry
    source: Source | None
    ram: Tier

    def __iter__(self) -> Iterator[tuple[str, Span, int]]:
        """Each state's key, span and size."""
        source = self.source
        tree = self.ram.ledger.tree
        parked = self.ram.ledger.checkpoints_on(self.entry.path)
        for span in self.entry.path:
            size = source.span_bytes(len(span.symbols)) if source else tree.node(span.name).body_bytes
            yield span.body, span, size
            if source and span.end in source.checkpoints:
                yield span.checkpoint, span, len(source.checkpoints[span.end])
            elif span.end in parked:
                yield span.checkpoint, span, parked[span.end]

    def sizes(self) -> dict[str, int]:
        return {key: size for key, _, size in self}

    def from_source(self, key: str, span: Span) -> State:
        assert self.source is not None
        return (
            self.source.cut(span.start, span.end) if key == span.body else self.source.checkpoints[span.end]
        )
