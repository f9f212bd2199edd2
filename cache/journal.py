"""The running account of what the cache did."""

from collections import deque
from collections.abc import Iterable, Set
from datetime import datetime
from enum import Enum, auto

from cache.eviction import Plan
from cache.memo import Memo
from cache.report import Counts, Note, Skip, unnamed
from cache.rows import EntryRow
from cache.settings import MIB
from cache.spans import Entry

RECENT = 50
MAX_REASONS_BYTES = 3 * MIB  # some 6,000 messages


class EvictionReason(Enum):
    EVICTED = auto()
    SKIPPED = auto()
    DAMAGED = auto()
    UNLOADED = auto()


class Journal:
    def __init__(self) -> None:
        self.counts = Counts()
        self._notes: deque[tuple[Set[str], Note]] = deque(maxlen=RECENT)  # each with its messages' ids
        self._eviction_reasons: Memo[str, EvictionReason] = Memo(MAX_REASONS_BYTES)

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(note for _, note in self._notes)

    def eviction_reasons(self, ids: Set[str]) -> dict[str, EvictionReason]:
        """What last became of the state of these messages."""
        return {id: reason for id in ids if (reason := self._eviction_reasons.get(id))}

    def clear_eviction_reasons(self, ids: Set[str]) -> None:
        for id in ids:
            self._eviction_reasons.pop(id)

    def parked(self, entry: Entry) -> None:
        self.counts.parks += 1
        self._note("Parked", entry, f"{entry.tokens:,} tokens", "it was no longer in use")

    def pinned(self, entry: Entry) -> None:
        self._note("Pinned", entry, f"{entry.tokens:,} tokens", "pins are always held")

    def restored(self, entry: Entry, tokens: int, from_disk: bool) -> None:
        self.counts.restores += 1
        tier = "disk" if from_disk else "RAM"
        self._note("Restored", entry, f"{tokens:,} tokens from {tier}", "it was needed again")

    def skipped(self, entry: Entry, skip: Skip, on_disk: bool) -> None:
        self.counts.skipped_parks[skip.reason] += 1
        self._record(entry.ids, EvictionReason.SKIPPED)
        self._note("Skipped parking", entry, skip.detail + ("; kept on disk" if on_disk else ""), skip.reason)

    def freed_ram(self, plan: Plan) -> None:
        self.counts.thinned_checkpoints += plan.thinned
        self.counts.evictions += len(plan.evicted)
        self._evicted(plan, "RAM")

    def freed_disk(self, plan: Plan) -> None:
        self.counts.disk_evictions += len(plan.evicted)
        self._evicted(plan, "disk")

    def damaged(self, entry: Entry) -> None:
        self._record(entry.ids, EvictionReason.DAMAGED)
        self._note("Could not restore", entry, f"{entry.tokens:,} tokens", "its state is missing or damaged")

    def unloaded(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._record(
                [id for id in entry.ids if not self._eviction_reasons.get(id)], EvictionReason.UNLOADED
            )

    def forget(self, ids: Set[str]) -> None:
        self._notes = deque((note for note in self._notes if ids.isdisjoint(note[0])), RECENT)
        self.clear_eviction_reasons(ids)

    def _record(self, ids: Iterable[str], reason: EvictionReason) -> None:
        for id in ids:
            self._eviction_reasons.put(id, reason, len(id))

    def _evicted(self, plan: Plan, tier: str) -> None:
        for index, entry in enumerate(plan.evicted):
            cause = (
                "every slot was taken" if index < plan.evicted_for_slots else f"the {tier} budget was full"
            )
            self._record(entry.ids, EvictionReason.EVICTED)
            self._note("Evicted", entry, f"{entry.tokens:,} tokens from {tier}", cause)

    def _note(self, verb: str, entry: Entry | EntryRow, detail: str, cause: str) -> None:
        name = f"'{entry.title}'" if entry.title else unnamed(entry.pinned).lower()
        note = Note(datetime.now().astimezone(), f"{verb} {name}: {detail}", cause)
        self._notes.appendleft((entry.ids, note))
