"""A tier's most recently used entries, kept up to date from its changes so that a report need not search."""

from operator import attrgetter

from cache.register import Register
from cache.rows import EntryRow, Row

MAX_LATEST = 64


class LatestEntries:
    def __init__(self, register: Register) -> None:
        self._register = register
        self._entries: dict[int, EntryRow] = {}  # by number

    def oldest_first(self) -> list[EntryRow]:
        totals = self._register.totals
        if len(self._entries) < min(MAX_LATEST, totals.conversations + totals.pins):
            self._entries = {row.number: row for row in self._register.latest(MAX_LATEST)}
        return sorted(self._entries.values(), key=attrgetter("last_used"))

    def note(self, old: Row | None, new: Row | None) -> None:
        """One of the table's records is being replaced."""
        was_listed = isinstance(old, EntryRow) and self._entries.pop(old.number, None) is not None
        if not isinstance(new, EntryRow):
            return
        if was_listed or not isinstance(old, EntryRow) or new.last_used > old.last_used:
            self._entries[new.number] = new
        if len(self._entries) > MAX_LATEST:
            del self._entries[min(self._entries.values(), key=attrgetter("last_used")).number]

    def clear(self) -> None:
        self._entries = {}
