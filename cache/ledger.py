"""The bookkeeping of one tier: who holds which spans, and how large they are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from cache.spans import Holding, Span


@dataclass
class Ledger:
    """Holds no state itself, so a change can be tried on a copy and thrown away.

    Every span on a holding's path has its body here. Its checkpoint may be absent.
    """

    holdings: dict[str, Holding] = field(default_factory=dict)  # least recently used first
    spans: dict[str, Span] = field(default_factory=dict)
    holders: Counter[str] = field(default_factory=Counter)
    sizes: dict[str, int] = field(default_factory=dict)
    used_bytes: int = 0

    def copy(self) -> "Ledger":
        return Ledger(
            self.holdings.copy(), self.spans.copy(), self.holders.copy(), self.sizes.copy(), self.used_bytes
        )

    @property
    def conversations(self) -> list[Holding]:
        return [holding for holding in self.holdings.values() if not holding.pinned]

    @property
    def pins(self) -> list[Holding]:
        return [holding for holding in self.holdings.values() if holding.pinned]

    def children(self) -> dict[str, list[Span]]:
        children = defaultdict(list)
        for span in self.spans.values():
            children[span.parent].append(span)
        return children

    def bytes_of(self, path: Iterable[Span]) -> int:
        return sum(self.sizes[span.body] + self.sizes.get(span.checkpoint, 0) for span in path)

    def shared_ends(self, holding: Holding) -> set[int]:
        """Where another holding ends on this one's path, or forks from it. Its own past does not count."""
        own = Counter(
            span.name
            for earlier in self.holdings.values()
            if holding.continues(earlier)
            for span in earlier.path
        )
        others = [self.holders[span.name] - own[span.name] for span in holding.path]
        steps = zip(holding.path, pairwise([*others, 0]), strict=True)
        return {span.end for span, (here, further) in steps if here > further}

    def checkpoints_on(self, path: Iterable[Span]) -> dict[int, int]:
        """Their sizes, by position."""
        return {span.end: self.sizes[span.checkpoint] for span in path if span.checkpoint in self.sizes}

    def add(self, holding: Holding, sizes: Mapping[str, int]) -> None:
        """Make this the most recent holding, in place of any that it continues."""
        for span in holding.path:
            self.spans.setdefault(span.name, span)
            self.holders[span.name] += 1
        for key, size in sizes.items():
            if key not in self.sizes:
                self.sizes[key] = size
                self.used_bytes += size
        for earlier in [other for other in self.holdings.values() if holding.continues(other)]:
            self.remove(earlier)
        self.holdings[holding.key] = holding

    def remove(self, holding: Holding) -> None:
        del self.holdings[holding.key]
        for span in holding.path:
            self.holders[span.name] -= 1
            if not self.holders[span.name]:
                del self.holders[span.name], self.spans[span.name]
                self.drop(span.body)
                self.drop(span.checkpoint)

    def drop(self, key: str) -> None:
        self.used_bytes -= self.sizes.pop(key, 0)

    def touch(self, holding: Holding) -> None:
        self.holdings[holding.key] = self.holdings.pop(holding.key)
