"""Whether a conversation or pin is let into RAM, and if not, why."""

from collections.abc import Mapping

from cache.eviction import Limits, Plan
from cache.report import Skip, SkipReason, size_text
from cache.settings import MIB, CacheSettings
from cache.spans import Entry
from cache.tier import Tier


def unwanted(entry: Entry, settings: CacheSettings) -> Skip | None:
    """Asked before any eviction. An unwanted conversation is stored in neither tier."""
    if not settings.parks:
        return Skip(
            SkipReason.CACHE_OFF, f"the cache is off ({settings.ram_mib:,} MiB, {settings.slots:,} slots)"
        )
    if not settings.wants(entry.tokens):
        detail = f"{entry.tokens:,} tokens, below the {settings.min_tokens:,} minimum"
        return Skip(SkipReason.BELOW_MINIMUM, detail)
    return None


def ram_limits(settings: CacheSettings) -> Limits:
    return Limits(settings.ram_mib * MIB, settings.slots)


def plan_admission(
    ram: Tier, entry: Entry, sizes: Mapping[str, int], settings: CacheSettings, free_bytes: int
) -> Plan | Skip:
    limits = ram_limits(settings)
    plan = ram.plan(entry, sizes, limits)
    needed = plan.ledger.bytes_of(entry.path)
    total = plan.ledger.used_bytes
    size = size_text(needed)
    budget = size_text(limits.bytes)
    if needed > limits.bytes:
        return Skip(SkipReason.OVER_BUDGET, f"{size}, larger than the {budget} budget")
    if total > limits.bytes:
        pinned = size_text(total - needed)
        return Skip(SkipReason.ONLY_PINS, f"{size}, and pins hold {pinned} of the {budget} budget")
    growth = total - ram.ledger.used_bytes
    floor = settings.min_free_mib * MIB
    if growth > 0 and free_bytes - growth < floor:
        detail = (
            f"{size_text(growth)} more, with {size_text(free_bytes)} free and a floor of {size_text(floor)}"
        )
        return Skip(SkipReason.RAM_FLOOR, detail)
    return plan
