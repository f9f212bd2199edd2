"""What goes, and in which order, when a tier is over its limits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cache.ledger import Ledger
from cache.spans import Holding

# One checkpoint before the last reply, to regenerate it, and one after it, to go on.
LAST_TURN = 2


@dataclass(frozen=True)
class Limits:
    bytes: int
    slots: int | None = None
    model: str | None = None  # the model in use; the pins of other models can be evicted, last


@dataclass
class Plan:
    """A tier's ledger as it would be, and what that costs. Making one changes nothing."""

    ledger: Ledger
    evicted: list[Holding] = field(default_factory=list)
    thinned: int = 0

    def evict(self, holding: Holding) -> None:
        self.ledger.remove(holding)
        self.evicted.append(holding)

    def thin(self, limit_bytes: int) -> None:
        spare = _spare_checkpoints(self.ledger)
        while self.ledger.used_bytes > limit_bytes and (key := next(spare, None)):
            self.ledger.drop(key)
            self.thinned += 1


def make_room(ledger: Ledger, limits: Limits, newcomer: Holding | None = None) -> Plan:
    """Free what may be freed. The result is still over the limit if only pins and the newcomer remain."""
    plan = Plan(ledger)
    if limits.slots is not None and (excess := len(ledger.conversations) - limits.slots) > 0:
        for holding in _victims(ledger, limits, newcomer)[:excess]:
            plan.evict(holding)
    if ledger.used_bytes > limits.bytes:
        plan.thin(limits.bytes)
        for holding in _victims(ledger, limits, newcomer):
            if ledger.used_bytes > limits.bytes:
                plan.evict(holding)
        plan.thin(limits.bytes)  # forks that the evictions did away with
    return plan


def thinning_order(positions: Sequence[int], kept: Collection[int]) -> Iterator[int]:
    """Of ascending checkpoint positions, always the one next that saves the least reading."""
    left = np.array(positions, np.int64)
    spare = np.isin(left, list(kept), invert=True)
    while spare.any():
        index = np.flatnonzero(spare)[np.diff(left, prepend=0)[spare].argmin()]
        yield int(left[index])
        left, spare = np.delete(left, index), np.delete(spare, index)


def _victims(ledger: Ledger, limits: Limits, newcomer: Holding | None) -> list[Holding]:
    pin_tips = {pin.path[-1].name for pin in ledger.pins}

    def passes_through_pin(holding: Holding) -> bool:
        return any(span.name in pin_tips for span in holding.path)

    conversations = [holding for holding in ledger.conversations if holding is not newcomer]
    idle_pins = [pin for pin in ledger.pins if limits.model not in (None, pin.identity.model)]
    return sorted(conversations, key=passes_through_pin) + idle_pins


def _spare_checkpoints(ledger: Ledger) -> Iterator[str]:
    """All but those at pins, forks and last turns; those of the least recently used holding first."""
    needed = {name for name, children in ledger.children().items() if len(children) > 1}
    for holding in ledger.holdings.values():
        names = [span.name for span in holding.path if span.checkpoint in ledger.sizes]
        needed.update(names[-1:] if holding.pinned else names[-LAST_TURN:])
    for holding in list(ledger.holdings.values()):
        spans = {span.end: span for span in holding.path if span.checkpoint in ledger.sizes}
        kept = [end for end, span in spans.items() if span.name in needed]
        if len(kept) < len(spans):
            yield from (spans[end].checkpoint for end in thinning_order(list(spans), kept))
