"""What the tiers hold, for display: a short list, and an answer about any one message."""

from collections.abc import Iterator
from contextlib import suppress

from cache.archive import Archive
from cache.register import Queue
from cache.report import EntryInfo, Place, unnamed
from cache.rows import DamagedIndexError, EntryRow
from cache.tier import Tier

MAX_ENTRIES_PER_PAGE = 50


class Inventory:
    """`listing` is for the thread that owns the cache. Any thread may call the rest."""

    def __init__(self, ram: Tier, archive: Archive) -> None:
        self._ram = ram
        self._archive = archive
        self._disk = archive.tier
        self._made_for: object = None
        self._listing: tuple[EntryInfo, ...] = ()
        self._rows: dict[tuple[EntryRow, Place, bool], EntryInfo] = {}

    def place_of(self, id: str) -> Place:
        if (model := self._archive.model) is None:
            return Place.COLD
        with self._ram.lock:
            if self._ram.ledger.register.has_message(id, model):
                return Place.RAM
        with self._disk.lock:
            if self._archive.settings.disk_mib and self._disk.ledger.register.has_message(id, model):
                return Place.DISK
        return Place.COLD

    def ids_on_disk(self) -> Iterator[set[str]]:
        """The ids of the messages and pins, a page at a time, from the latest back to the oldest."""
        before = None
        while True:
            entry_rows = []
            with self._disk.lock, suppress(DamagedIndexError):
                entry_rows = self._disk.ledger.register.latest(MAX_ENTRIES_PER_PAGE, before)
            if not entry_rows:
                return
            before = entry_rows[-1].last_used
            yield {id for entry_row in entry_rows for id in entry_row.ids}

    def listing(self) -> tuple[EntryInfo, ...]:
        """Every pin and the latest conversations, the newest last. What both tiers have shows as in RAM."""
        archive = self._archive
        now = (self._ram.changes, self._disk.changes, archive.model, bool(archive.settings.disk_mib))
        if now != self._made_for:
            in_ram = _listed(self._ram)
            keys = {entry_row.key for entry_row in in_ram}
            on_disk = []
            with archive.guarded():
                on_disk = [entry_row for entry_row in _listed(self._disk) if entry_row.key not in keys]
            rows = [
                (each, Place.DISK, bool(archive.settings.disk_mib) and self._is_usable(each))
                for each in on_disk
            ]
            rows += [(each, Place.RAM, self._is_usable(each)) for each in in_ram]
            self._rows = {row: self._rows.get(row) or _held(*row) for row in rows}
            self._listing = tuple(self._rows.values())
            self._made_for = now
        return self._listing

    def _is_usable(self, entry_row: EntryRow) -> bool:
        return entry_row.identity.model == self._archive.model


def _listed(tier: Tier) -> list[EntryRow]:
    conversations = [entry_row for entry_row in tier.latest.oldest_first() if not entry_row.pinned]
    return [*tier.ledger.register.queue(Queue.PINS), *conversations]


def _held(entry_row: EntryRow, place: Place, usable: bool) -> EntryInfo:
    title = entry_row.title or unnamed(entry_row.pinned)
    return EntryInfo(
        entry_row.id, entry_row.ids, title, entry_row.tokens, entry_row.bytes, entry_row.pinned, place, usable
    )
