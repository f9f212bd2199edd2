"""The running account of what the cache did."""

from collections import deque
from collections.abc import Iterable, Set
from enum import Enum, auto

from cache.eviction import Plan
from cache.memo import Memo
from cache.report import Counts, Skip, unnamed
from cache.rows import Entry
from cache.settings import MIB
from cache.spans import Holding

RECENT = 50
MAX_FATES_BYTES = 3 * MIB  # some 6,000 messages


class Fate(Enum):
    EVICTED = auto()
    SKIPPED = auto()
    DAMAGED = auto()
    UNLOADED = auto()


class Journal:
    def __init__(self) -> None:
        self.counts = Counts()
        self._notes: deque[tuple[Set[str], str]] = deque(maxlen=RECENT)  # message ids, text
        self._fates: Memo[str, Fate] = Memo(MAX_FATES_BYTES)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(text for _, text in self._notes)

    def take_fates(self, ids: Set[str]) -> dict[str, Fate]:
        """What last became of the state of these messages. They are about to be live again."""
        return {id: fate for id in ids if (fate := self._fates.pop(id))}

    def parked(self, holding: Holding) -> None:
        self.counts.parks += 1
        self._note("Parked", holding, f"{holding.tokens:,} tokens")

    def pinned(self, holding: Holding) -> None:
        self._note("Pinned", holding, f"{holding.tokens:,} tokens")

    def restored(self, holding: Holding, tokens: int, from_disk: bool) -> None:
        self.counts.restores += 1
        self._note("Restored", holding, f"{tokens:,} tokens from {'disk' if from_disk else 'RAM'}")

    def skipped(self, holding: Holding, skip: Skip, on_disk: bool) -> None:
        self.counts.skipped_parks[skip.reason] += 1
        self._record(holding.ids, Fate.SKIPPED)
        self._note("Skipped parking", holding, skip.detail + ("; kept on disk" if on_disk else ""))

    def freed_ram(self, plan: Plan) -> None:
        self.counts.thinned_checkpoints += plan.thinned
        self.counts.evictions += len(plan.evicted)
        self._evicted(plan, "RAM")

    def freed_disk(self, plan: Plan) -> None:
        self.counts.disk_evictions += len(plan.evicted)
        self._evicted(plan, "disk")

    def damaged(self, holding: Holding) -> None:
        self._record(holding.ids, Fate.DAMAGED)
        self._note("Could not restore", holding, "part of its state is missing or damaged")

    def unloaded(self, holdings: Iterable[Holding]) -> None:
        for holding in holdings:
            self._record([id for id in holding.ids if not self._fates.get(id)], Fate.UNLOADED)

    def forget(self, ids: Set[str]) -> None:
        self._notes = deque((note for note in self._notes if ids.isdisjoint(note[0])), RECENT)
        self.take_fates(ids)

    def _record(self, ids: Iterable[str], fate: Fate) -> None:
        for id in ids:
            self._fates.put(id, fate, len(id))

    def _evicted(self, plan: Plan, tier: str) -> None:
        for holding in plan.evicted:
            self._record(holding.ids, Fate.EVICTED)
            self._note("Evicted", holding, f"{holding.tokens:,} tokens from {tier}")

    def _note(self, verb: str, holding: Holding | Entry, detail: str) -> None:
        name = f"'{holding.title}'" if holding.title else unnamed(holding.pinned).lower()
        self._notes.appendleft((holding.ids, f"{verb} {name}: {detail}"))
