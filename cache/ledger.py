"""The bookkeeping of one tier: who holds which spans, and how large they are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from cache.register import Queue, Register
from cache.rows import EntryRow
from cache.spans import Entry, Span, entry_key, shared_spans
from cache.table import Changes, Layer, Readable
from cache.tree import SpanTree


class Ledger:
    """A view of a table. It holds no state, and its changes stay in `rows` until a tier carries them out.

    Every span on an entry's path has its body here. Its checkpoint may be absent. The work of each method
    depends on the entries that it concerns, and not on how many others there are.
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
    def conversations(self) -> list[Entry]:
        """All of them, the least recently used first. Too many to ask the disk for while someone waits."""
        return [self.entry(row) for row in self.register.queue(Queue.ALL) if not row.pinned]

    @property
    def pins(self) -> list[Entry]:
        return list(map(self.entry, self.register.queue(Queue.PINS)))

    def entry(self, row: EntryRow) -> Entry:
        path = self.tree.path_to(row.tip)
        return Entry(
            row.identity,
            row.title,
            row.marks,
            path,
            row.pinned,
            row.temporary,
            row.revision,
        )

    def continued_by(self, entry: Entry) -> list[EntryRow]:
        """Its own earlier states, the least recently used first."""
        totals = self.register.totals
        if totals.conversations + totals.pins < len(entry.ids):
            entry_rows = self.register.latest(len(entry.ids))
            found = [each for each in entry_rows if each.id in entry.ids and each.identity == entry.identity]
        else:
            keys = (entry_key(entry.identity, id) for id in entry.ids)
            found = list(filter(None, map(self.register.find, keys)))
        return sorted(found, key=lambda row: row.last_used)

    def entries_through(self, span: Span) -> Iterator[EntryRow]:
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

    def shared_ends(self, entry: Entry) -> set[int]:
        """Where another entry ends on this one's path, or forks from it. Its own past does not count."""
        own = Counter(span.name for row in self.continued_by(entry) for span in self.tree.path_to(row.tip))
        nodes = list(self.tree.nodes_on(entry.path))
        others = [node.refcount - own[node.span.name] for node in nodes]
        steps = zip(nodes, pairwise([*others, 0]), strict=True)
        return {node.span.end for node, (here, further) in steps if here > further}

    # Changing

    def add(self, entry: Entry, sizes: Mapping[str, int]) -> None:
        """Make this the most recent entry, in place of any that it continues."""
        earlier = self.continued_by(entry)
        earlier.sort(key=lambda row: (row.id == entry.id, row.tokens))
        previous = earlier.pop() if earlier else None  # the nearest hands on its number and its spans
        previous_path = self.tree.path_to(previous.tip) if previous else ()
        shared = shared_spans(previous_path, entry.path)
        self.tree.hold(entry.path[shared:], sizes)
        for span in entry.path:
            if span.checkpoint in sizes and self.tree.size_of(span.checkpoint) is None:
                self.tree.set_checkpoint(span.name, sizes[span.checkpoint])
        row = self._new_entry_row(entry, previous)
        self.register.exchange(previous, row)
        self._let_go(previous_path[shared:], previous)
        for other in earlier:
            self.remove(other)
        if self._has_unforked_checkpoint(entry.path, but_last=row.needed_checkpoints):
            self.register.set_unthinned(row, True)
        if entry.pinned and (previous is None or previous.tip != row.tip):
            self._sort_entries_through(entry.path[-1])

    def remove(self, row: EntryRow) -> None:
        """The entry may be from before another change, since it is looked up again."""
        path = self.tree.path_to(row.tip)
        self.register.exchange(self.register.find(row.key), None)
        self._let_go(path, row)

    def drop_checkpoint(self, span: Span) -> None:
        self.tree.set_checkpoint(span.name, None)

    def measure_again(self, row: EntryRow) -> None:
        self.register.update(row, replace(row, bytes=self.bytes_of(self.tree.path_to(row.tip))))

    def touch(self, row: EntryRow, title: str) -> None:
        if (row.last_used, row.title) != (self.register.totals.clock, title):
            self.register.update(row, replace(row, last_used=self._tick(), title=title))

    def finish(self) -> Changes:
        """All that was changed, for the tier's table. The ledger is not used afterwards."""
        if self.tree.added_bytes:
            self.register.add_to_totals(used_bytes=self.tree.added_bytes)
            self.tree.added_bytes = 0
        return self.rows.changes

    def _tick(self) -> int:
        self.register.add_to_totals(clock=1)
        return self.register.totals.clock

    def _new_entry_row(self, entry: Entry, previous: EntryRow | None) -> EntryRow:
        now = self._tick()
        return EntryRow(
            number=previous.number if previous else now,
            last_used=now,
            identity=entry.identity,
            marks=entry.marks,
            tip=entry.path[-1].name,
            tokens=entry.tokens,
            bytes=self.bytes_of(entry.path),
            pinned=entry.pinned,
            revision=entry.revision,
            passes_through_pin=self._passes_through_pin(entry.path),
            temporary=entry.temporary,
            title=entry.title,
        )

    def _let_go(self, spans: Sequence[Span], former_owner: EntryRow | None) -> None:
        """Where others go on holding the spans, a fork or a pin may have ceased to be."""
        self.tree.release(spans)
        if not (remaining := list(self.tree.nodes_on(spans))):
            return
        last = remaining[-1].span
        if former_owner and former_owner.pinned and last.name == former_owner.tip:
            self._sort_entries_through(last)
        path = self.tree.path_to(last.name)
        if self._has_unforked_checkpoint(path) and (owner := next(self.entries_through(last), None)):
            self.register.set_unthinned(owner, True)

    def _has_unforked_checkpoint(self, path: Iterable[Span], but_last: int = 0) -> bool:
        nodes = [node for node in self.tree.nodes_on(path) if node.checkpoint_bytes is not None]
        return any(node.children < 2 for node in nodes[: max(0, len(nodes) - but_last)])

    def _passes_through_pin(self, path: Iterable[Span]) -> bool:
        tips = {pin.tip for pin in self.register.queue(Queue.PINS)}
        return any(span.name in tips for span in path)

    def _sort_entries_through(self, span: Span) -> None:
        """A pin has come to end at this span, or has ceased to."""
        for row in list(self.entries_through(span)):
            passes = self._passes_through_pin(self.tree.path_to(row.tip))
            if passes != row.passes_through_pin:
                self.register.update(row, replace(row, passes_through_pin=passes))
