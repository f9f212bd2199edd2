"""The bookkeeping of one tier: who holds which spans, and how large they are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from cache.register import Queue, Register
from cache.rows import Entry
from cache.spans import Holding, Span, holding_key, shared_spans
from cache.table import Changes, Layer, Readable
from cache.tree import SpanTree


class Ledger:
    """A view of a table. It holds no state, and its changes stay in `rows` until a tier carries them out.

    Every span on a holding's path has its body here. Its checkpoint may be absent. The work of each method
    depends on the holdings that it concerns, and not on how many others there are.
    """

    def __init__(self, table: Readable) -> None:
        self.rows = Layer(table)
        self.tree = SpanTree(self.rows)
        self.register = Register(self.rows)

    # Asking

    @property
    def used_bytes(self) -> int:
        return self.register.totals.used_bytes + self.tree.added_bytes

    @property
    def conversations(self) -> list[Holding]:
        """All of them, the least recently used first. Too many to ask the disk for while someone waits."""
        return [self.holding(entry) for entry in self.register.queue(Queue.ALL) if not entry.pinned]

    @property
    def pins(self) -> list[Holding]:
        return list(map(self.holding, self.register.queue(Queue.PINS)))

    def holding(self, entry: Entry) -> Holding:
        path = self.tree.path_to(entry.tip)
        return Holding(
            entry.identity, entry.title, entry.marks, path, entry.pinned, entry.temporary, entry.revision
        )

    def continued_by(self, holding: Holding) -> list[Entry]:
        """Its own earlier states, the least recently used first."""
        totals = self.register.totals
        if totals.conversations + totals.pins < len(holding.ids):
            entries = self.register.latest(len(holding.ids))
            found = [each for each in entries if each.id in holding.ids and each.identity == holding.identity]
        else:
            keys = (holding_key(holding.identity, id) for id in holding.ids)
            found = list(filter(None, map(self.register.find, keys)))
        return sorted(found, key=lambda entry: entry.last_used)

    def holders_of(self, span: Span) -> Iterator[Entry]:
        unvisited = [iter([span])]
        while unvisited:
            if (below := next(unvisited[-1], None)) is None:
                unvisited.pop()
            else:
                yield from self.register.ending_at(below.name)
                unvisited.append(self.tree.children(below))

    def bytes_of(self, path: Iterable[Span]) -> int:
        return sum(node.body_bytes + (node.checkpoint_bytes or 0) for node in self.tree.nodes_on(path))

    def checkpoints_on(self, path: Iterable[Span]) -> dict[int, int]:
        """Their sizes, by position."""
        nodes = self.tree.nodes_on(path)
        return {node.span.end: node.checkpoint_bytes for node in nodes if node.checkpoint_bytes is not None}

    def shared_ends(self, holding: Holding) -> set[int]:
        """Where another holding ends on this one's path, or forks from it. Its own past does not count."""
        own = Counter(
            span.name for entry in self.continued_by(holding) for span in self.tree.path_to(entry.tip)
        )
        nodes = list(self.tree.nodes_on(holding.path))
        others = [node.holders - own[node.span.name] for node in nodes]
        steps = zip(nodes, pairwise([*others, 0]), strict=True)
        return {node.span.end for node, (here, further) in steps if here > further}

    # Changing

    def add(self, holding: Holding, sizes: Mapping[str, int]) -> None:
        """Make this the most recent holding, in place of any that it continues."""
        earlier = self.continued_by(holding)
        earlier.sort(key=lambda entry: (entry.id == holding.id, entry.tokens))
        previous = earlier.pop() if earlier else None  # the nearest hands on its number and its spans
        previous_path = self.tree.path_to(previous.tip) if previous else ()
        shared = shared_spans(previous_path, holding.path)
        self.tree.hold(holding.path[shared:], sizes)
        for span in holding.path:
            if span.checkpoint in sizes and self.tree.size_of(span.checkpoint) is None:
                self.tree.set_checkpoint(span.name, sizes[span.checkpoint])
        entry = self._new_entry(holding, previous)
        self.register.exchange(previous, entry)
        self._let_go(previous_path[shared:], previous)
        for other in earlier:
            self.remove(other)
        if self._has_unforked_checkpoint(holding.path, but_last=entry.needed_checkpoints):
            self.register.set_unthinned(entry, True)
        if holding.pinned and (previous is None or previous.tip != entry.tip):
            self._sort_holders_of(holding.path[-1])

    def remove(self, entry: Entry) -> None:
        """The entry may be from before another change, since it is looked up again."""
        path = self.tree.path_to(entry.tip)
        self.register.exchange(self.register.find(entry.key), None)
        self._let_go(path, entry)

    def drop_checkpoint(self, span: Span) -> None:
        self.tree.set_checkpoint(span.name, None)

    def measure_again(self, entry: Entry) -> None:
        self.register.update(entry, replace(entry, bytes=self.bytes_of(self.tree.path_to(entry.tip))))

    def touch(self, entry: Entry, title: str) -> None:
        if (entry.last_used, entry.title) != (self.register.totals.clock, title):
            self.register.update(entry, replace(entry, last_used=self._tick(), title=title))

    def finish(self) -> Changes:
        """All that was changed, for the tier's table. The ledger is not used afterwards."""
        if self.tree.added_bytes:
            self.register.add_to_totals(used_bytes=self.tree.added_bytes)
            self.tree.added_bytes = 0
        return self.rows.changes

    def _tick(self) -> int:
        self.register.add_to_totals(clock=1)
        return self.register.totals.clock

    def _new_entry(self, holding: Holding, previous: Entry | None) -> Entry:
        now = self._tick()
        return Entry(
            number=previous.number if previous else now,
            last_used=now,
            identity=holding.identity,
            marks=holding.marks,
            tip=holding.path[-1].name,
            tokens=holding.tokens,
            bytes=self.bytes_of(holding.path),
            pinned=holding.pinned,
            revision=holding.revision,
            passes_through_pin=self._passes_through_pin(holding.path),
            temporary=holding.temporary,
            title=holding.title,
        )

    def _let_go(self, spans: Sequence[Span], former_holder: Entry | None) -> None:
        """Where others go on holding the spans, a fork or a pin may have ceased to be."""
        self.tree.release(spans)
        if not (remaining := list(self.tree.nodes_on(spans))):
            return
        last = remaining[-1].span
        if former_holder and former_holder.pinned and last.name == former_holder.tip:
            self._sort_holders_of(last)
        path = self.tree.path_to(last.name)
        if self._has_unforked_checkpoint(path) and (holder := next(self.holders_of(last), None)):
            self.register.set_unthinned(holder, True)

    def _has_unforked_checkpoint(self, path: Iterable[Span], but_last: int = 0) -> bool:
        nodes = [node for node in self.tree.nodes_on(path) if node.checkpoint_bytes is not None]
        return any(node.children < 2 for node in nodes[: max(0, len(nodes) - but_last)])

    def _passes_through_pin(self, path: Iterable[Span]) -> bool:
        tips = {pin.tip for pin in self.register.queue(Queue.PINS)}
        return any(span.name in tips for span in path)

    def _sort_holders_of(self, span: Span) -> None:
        """A pin has come to end at this span, or has ceased to."""
        for entry in list(self.holders_of(span)):
            passes = self._passes_through_pin(self.tree.path_to(entry.tip))
            if passes != entry.passes_through_pin:
                self.register.update(entry, replace(entry, passes_through_pin=passes))
