"""One tier's entries, and the ways to find them: by key, by message, by last span and by age."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec.structs import replace
from xxhash import xxh3_64_digest

from cache.rows import DamagedIndexError, EntryRow, Totals
from cache.spans import Identity
from cache.table import LAST, Layer, members_of

TOTALS = "totals"
_NUMBER_BYTES = 8


class Queue(StrEnum):
    """Sets of entries, the least recently used first."""

    ALL = "all"
    PINS = "pins"
    THROUGH_PINS = "conversations through pins"
    OTHERS = "other conversations"
    UNTHINNED = "unthinned"  # those that may have a checkpoint to spare


class Register:
    """Every member of its sets ends in an entry's number."""

    def __init__(self, rows: Layer) -> None:
        self._rows = rows

    @property
    def totals(self) -> Totals:
        row = self._rows.get(TOTALS)
        return row if isinstance(row, Totals) else Totals()

    def add_to_totals(self, **amounts: int) -> None:
        totals = self.totals
        sums = {name: getattr(totals, name) + amount for name, amount in amounts.items()}
        self._rows.put(TOTALS, replace(totals, **sums))

    def find(self, key: str) -> EntryRow | None:
        number = self._rows.get(key)
        return self._entry(_packed(number)) if isinstance(number, int) else None

    def queue(self, queue: Queue) -> Iterator[EntryRow]:
        return map(self._entry, members_of(self._rows, queue))

    def latest(self, count: int, before: int | None = None) -> list[EntryRow]:
        """The most recently used first."""
        past = LAST if before is None else _packed(before)
        return list(map(self._entry, self._rows.scan(Queue.ALL, past, count, reverse=True)))

    def ending_at(self, span_name: str) -> Iterator[EntryRow]:
        return map(self._entry, members_of(self._rows, f"tip {span_name}"))

    def with_message(self, id: str) -> Iterator[EntryRow]:
        return map(self._entry, members_of(self._rows, f"message {id}"))

    def has_message(self, id: str, model: str) -> bool:
        prefix = _hashed(model)
        return any(member.startswith(prefix) for member in self._rows.scan(f"message {id}", prefix, 1))

    def identities_with_message(self, id: str) -> Iterator[Identity]:
        past = b""
        while found := self._rows.scan(f"message {id}", past, 1):
            yield self._entry(found[0]).identity
            past = found[0][:-_NUMBER_BYTES] + LAST

    def exchange(self, old: EntryRow | None, new: EntryRow | None) -> None:
        """Add an entry, remove one, or replace one by another of its number and identity."""
        if old:
            self._list(old, old.ids - new.ids if new else old.ids, is_present=False)
            self.set_unthinned(old, False)
        if new:
            self._list(new, new.ids - old.ids if old else new.ids, is_present=True)

    def update(self, old: EntryRow, new: EntryRow) -> None:
        """Replace an entry by one of the same path."""
        was_unthinned = _by_age(old) in self._rows.scan(Queue.UNTHINNED, _packed(old.last_used), 1)
        self.exchange(old, new)
        self.set_unthinned(new, was_unthinned)

    def set_unthinned(self, entry_row: EntryRow, is_unthinned: bool) -> None:
        self._rows.set_member(Queue.UNTHINNED, _by_age(entry_row), is_unthinned)

    def _list(self, entry_row: EntryRow, ids: frozenset[str], is_present: bool) -> None:
        number = _packed(entry_row.number)
        self._rows.put(f"entry {number.hex()}", entry_row if is_present else None)
        self._rows.put(entry_row.key, entry_row.number if is_present else None)
        self._rows.set_member(f"tip {entry_row.tip}", number, is_present)
        kind = (
            Queue.PINS
            if entry_row.pinned
            else Queue.THROUGH_PINS
            if entry_row.passes_through_pin
            else Queue.OTHERS
        )
        for queue in (Queue.ALL, kind):
            self._rows.set_member(queue, _by_age(entry_row), is_present)
        by_identity = _hashed(entry_row.identity.model) + _hashed(entry_row.identity.steering) + number
        for id in ids:
            self._rows.set_member(f"message {id}", by_identity, is_present)
        self.add_to_totals(**{"pins" if entry_row.pinned else "conversations": 1 if is_present else -1})

    def _entry(self, member: bytes) -> EntryRow:
        row = self._rows.get(f"entry {member[-_NUMBER_BYTES:].hex()}")
        if not isinstance(row, EntryRow):
            raise DamagedIndexError
        return row


def _by_age(entry_row: EntryRow) -> bytes:
    return _packed(entry_row.last_used) + _packed(entry_row.number)


def _packed(number: int) -> bytes:
    return number.to_bytes(_NUMBER_BYTES, "big")


def _hashed(text: str) -> bytes:
    return xxh3_64_digest(text.encode(errors="replace"))
