"""The disk tier in use: its limits, what is worth writing to it, and what follows when it fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cache import checkpoints
from cache.disk import DiskShelf
from cache.eviction import Limits, Plan
from cache.files import HEADER_BYTES
from cache.index import INDEX_NAME
from cache.journal import Journal
from cache.offer import Offer
from cache.rows import DamagedIndexError
from cache.settings import MIB, CacheSettings
from cache.spans import Span, State
from cache.tier import Tier


class Archive:
    def __init__(self, folder: Path, settings: CacheSettings, journal: Journal) -> None:
        self.files = DiskShelf(folder)
        self.tier = Tier(self.files)
        self.settings = settings
        self.model: str | None = None
        self.problem = ""
        self._journal = journal
        if settings.disk_mib:  # a run with the tier off leaves alone what other runs stored
            self.shrink()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """If the index turns out to be damaged, the block ends there and the tier starts afresh."""
        try:
            yield
        except DamagedIndexError:
            self.tier.clear()

    def heed_failures(self) -> None:
        """Take note of what went wrong on other threads."""
        for key, error in list(self.files.failures()):
            self.problem = f"The cache could not be saved to disk: {error.strerror}."
            if key != INDEX_NAME:
                with self.guarded():
                    self.tier.discard(key)
        if self.files.table.is_damaged:
            self.tier.clear()

    def shrink(self) -> None:
        self.heed_failures()
        limits = self._limits()
        if limits.bytes == 0 and self.tier.ledger.used_bytes:
            totals = self.tier.ledger.register.totals
            self._journal.counts.disk_evictions += totals.conversations + totals.pins
            self.tier.clear()
        with self.guarded():
            plan = self.tier.plan_shrink(limits)
            self.tier.free(plan)
            self._journal.freed_disk(plan)

    def plan(self, offer: Offer, last: int = 0) -> Plan | None:
        """None if it cannot be stored. The `last` checkpoints are written whatever they cost."""
        if offer.entry.temporary or not self.settings.disk_mib:
            return None
        self.heed_failures()
        limits = self._limits()
        with self.guarded():
            plan = self.tier.plan(offer.entry, self._file_sizes(offer, last), limits)
            if plan.ledger.used_bytes <= limits.bytes:
                return plan
            if limits.bytes < min(plan.ledger.used_bytes, self.settings.disk_mib * MIB):
                self.problem = "The disk is nearly full, so the cache is not being saved to it."
        return None

    def store(self, offer: Offer, last: int = 0) -> bool:
        def state_of(key: str, span: Span) -> State | None:
            if key in offer.ram or offer.source is None:
                return offer.ram.shelf.get(key)
            if key == span.body:
                self.files.wait()  # a copy that no budget covers: one at a time
            return offer.from_source(key, span)

        if (plan := self.plan(offer, last)) is None:
            return False
        self.problem = ""
        with self.guarded():
            self.tier.admit(offer.entry, plan, state_of)
            self._journal.freed_disk(plan)
            return True
        return False

    def write_back(self, offer: Offer, last: int) -> None:
        """A conversation that the disk has evicted, or that was cleared from it, stays off it."""
        path = offer.entry.path
        unwritten = (
            offer.ram.ledger.checkpoints_on(path).keys() - self.tier.ledger.checkpoints_on(path).keys()
        )
        with self.guarded():
            if unwritten and self.tier.ledger.register.find(offer.entry.key):
                self.store(offer, last)

    def _limits(self) -> Limits:
        possible = self.tier.ledger.used_bytes + self.files.spare_bytes()
        return Limits(max(0, min(self.settings.disk_mib * MIB, possible)), model=self.model)

    def _file_sizes(self, offer: Offer, last: int) -> dict[str, int]:
        """Every span, and the checkpoints that are worth writing."""
        entry = offer.entry
        offered = list(offer)
        held = {span.end: size for key, span, size in offered if key == span.checkpoint}
        written = self.tier.ledger.checkpoints_on(entry.path).keys()
        shared = offer.ram.ledger.shared_ends(entry) if held else set()
        chosen = checkpoints.to_write(entry, held, written, shared, self.settings, last)
        return {
            key: size + HEADER_BYTES for key, span, size in offered if key == span.body or span.end in chosen
        }
