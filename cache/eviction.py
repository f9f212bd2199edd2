"""What goes, and in which order, when a tier is over its limits."""

from dataclasses import dataclass, field

from cache.checkpoints import spare_keys
from cache.ledger import Ledger
from cache.spans import Holding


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
        spare = spare_keys(self.ledger)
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


def _victims(ledger: Ledger, limits: Limits, newcomer: Holding | None) -> list[Holding]:
    pin_tips = {pin.path[-1].name for pin in ledger.pins}

    def passes_through_pin(holding: Holding) -> bool:
        return any(span.name in pin_tips for span in holding.path)

    conversations = [holding for holding in ledger.conversations if holding is not newcomer]
    idle_pins = [pin for pin in ledger.pins if limits.model not in (None, pin.identity.model)]
    return sorted(conversations, key=passes_through_pin) + idle_pins
