"""What goes, and in which order, when a tier is over its limits."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cache.checkpoints import drop_order
from cache.ledger import Ledger
from cache.register import Queue
from cache.rows import EntryRow, Node
from cache.spans import Entry, Span

# A checkpoint that more entries than this pass through is kept without asking whether one of them needs it.
MAX_HOLDERS_ASKED = 64


@dataclass(frozen=True)
class Limits:
    bytes: int
    slots: int | None = None
    model: str | None = None  # the model in use; the pins of other models can be evicted, last


@dataclass
class Plan:
    """A tier's ledger as it would be, and what that costs. Making one changes nothing."""

    ledger: Ledger
    evicted: list[EntryRow] = field(default_factory=list)
    evicted_for_slots: int = 0  # so many of the first went for want of a slot, and the others for room
    thinned: int = 0

    def evict(self, row: EntryRow) -> None:
        self.ledger.remove(row)
        self.evicted.append(row)

    def thin(self, limit_bytes: int) -> None:
        """Give up checkpoints: all but those at pins, at forks and in last turns."""
        ledger = self.ledger
        entry_rows = ledger.register.queue(Queue.UNTHINNED)
        while ledger.used_bytes > limit_bytes and (row := next(entry_rows, None)):
            for span in _spare_checkpoints(ledger, row):
                if ledger.used_bytes <= limit_bytes:
                    break
                ledger.drop_checkpoint(span)
                self.thinned += 1
            else:
                ledger.register.set_unthinned(row, False)
            ledger.measure_again(row)


def make_room(ledger: Ledger, limits: Limits, newcomer: Entry | EntryRow | None = None) -> Plan:
    """Free what may be freed. The result is still over the limit if only pins and the newcomer remain."""
    plan = Plan(ledger)
    victims = (row for row in _victims(ledger, limits) if not newcomer or row.key != newcomer.key)
    while (
        limits.slots is not None
        and ledger.register.totals.conversations > limits.slots
        and (victim := next(victims, None))
    ):
        plan.evict(victim)
    plan.evicted_for_slots = len(plan.evicted)
    plan.thin(limits.bytes)
    while ledger.used_bytes > limits.bytes and (victim := next(victims, None)):
        plan.evict(victim)
    plan.thin(limits.bytes)  # forks that the evictions did away with
    return plan


def is_protected(pin: EntryRow, limits: Limits) -> bool:
    return limits.model in (None, pin.identity.model)


def _victims(ledger: Ledger, limits: Limits) -> Iterator[EntryRow]:
    yield from ledger.register.queue(Queue.OTHERS)
    yield from ledger.register.queue(Queue.THROUGH_PINS)
    yield from (pin for pin in ledger.register.queue(Queue.PINS) if not is_protected(pin, limits))


def _spare_checkpoints(ledger: Ledger, row: EntryRow) -> Iterator[Span]:
    """The least useful first."""
    entry = ledger.entry(row)
    nodes = [node for node in ledger.tree.nodes_on(entry.path) if node.checkpoint_bytes is not None]
    unforked = [node for node in nodes if node.children < 2 and node.refcount <= MAX_HOLDERS_ASKED]
    if not unforked:
        return
    needed = _needed_by_entries(ledger, unforked[0])
    spare = {node.span.end: node.span for node in unforked if node.span.name not in needed}
    ends = {node.span.end for node in nodes}
    if spare:
        yield from (spare[end] for end in drop_order(entry, ends, spared=ends - spare.keys()))


def _needed_by_entries(ledger: Ledger, first: Node) -> set[str]:
    """The names of the spans that have the last checkpoints of those who hold this one."""
    needed: set[str] = set()
    for row in ledger.entries_through(first.span):
        nodes = ledger.tree.nodes_on(ledger.tree.path_to(row.tip))
        names = [node.span.name for node in nodes if node.checkpoint_bytes is not None]
        needed.update(names[-row.needed_checkpoints :])
    return needed
