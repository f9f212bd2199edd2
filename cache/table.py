"""Where a ledger keeps its rows: named records, and named sets whose members are in order.

Every question is about one name, so none takes longer as the table grows.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cache.rows import Row

LAST = b"\xff" * 32  # sorts after every member that begins with a number


@dataclass
class Changes:
    records: dict[str, Row | None] = field(default_factory=dict)  # None deletes
    members: dict[tuple[str, bytes], bool] = field(default_factory=dict)  # by set and member; False deletes


class Readable(Protocol):
    def get(self, name: str) -> Row | None: ...

    def scan(self, name: str, past: bytes, limit: int, reverse: bool = False) -> Sequence[bytes]:
        """The members of a set that come next after `past`, or next before it."""


class Table(Readable, Protocol):
    def apply(self, changes: Changes) -> None: ...

    def clear(self) -> None: ...


class Layer:
    """Rows in memory. Over another table it holds only what differs, and leaves that table as it is."""

    def __init__(self, below: Readable | None = None) -> None:
        self._below = below
        self.changes = Changes()
        self._sets: dict[str, list[bytes]] = {}

    def get(self, name: str) -> Row | None:
        if self._below is None or name in self.changes.records:
            return self.changes.records.get(name)
        return self._below.get(name)

    def scan(self, name: str, past: bytes, limit: int, reverse: bool = False) -> Sequence[bytes]:
        own = scan_sorted(self._sets.get(name, ()), past, limit, reverse)
        if self._below is None:
            return own
        found: list[bytes] = []
        while len(found) < limit:
            page = self._below.scan(name, past, limit, reverse)
            found += [member for member in page if (name, member) not in self.changes.members]
            if len(page) < limit:
                break
            past = page[-1]
        return sorted([*own, *found], reverse=reverse)[:limit]

    def put(self, name: str, row: Row | None) -> None:
        if row is None and self._below is None:
            self.changes.records.pop(name, None)
        else:
            self.changes.records[name] = row

    def set_member(self, name: str, member: bytes, is_present: bool) -> None:
        if self._below is not None:
            self.changes.members[name, member] = is_present
        members = self._sets.setdefault(name, [])
        place = slice(bisect_left(members, member), bisect_right(members, member))
        members[place] = [member] if is_present else []
        if not members:
            del self._sets[name]

    def apply(self, changes: Changes) -> None:
        for name, row in changes.records.items():
            self.put(name, row)
        for (name, member), is_present in changes.members.items():
            self.set_member(name, member, is_present)

    def clear(self) -> None:
        self._below = None
        self.changes = Changes()
        self._sets = {}


def scan_sorted(members: Sequence[bytes], past: bytes, limit: int, reverse: bool) -> Sequence[bytes]:
    if reverse:
        end = bisect_left(members, past)
        return members[max(0, end - limit) : end][::-1]
    start = bisect_right(members, past)
    return members[start : start + limit]


def members_of(table: Readable, name: str) -> Iterator[bytes]:
    """In order, and one at a time, so that the table may change in between."""
    member = b""
    while found := table.scan(name, member, 1):
        member = found[0]
        yield member
