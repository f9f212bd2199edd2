"""The disk tier's table: the index file, under the changes that are not yet in it, behind a memo."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from cachetools import FIFOCache

from cache.index import IndexFile
from cache.memo import ENTRY_BYTES
from cache.rows import EntryRow, Node, Row
from cache.settings import MIB
from cache.table import Changes, Layer, scan_sorted

MAX_RECORDS_BYTES = 12 * MIB  # the spans of about a million tokens
MAX_SETS_BYTES = 4 * MIB
MAX_MEMBERS_REMEMBERED = 16  # a larger set is searched in the file
MAX_CHANGES_REPLAYED = 16
_MARK_BYTES = 250
_TOO_MANY = (b"",)  # remembered in place of such a set


class StoredTable:
    """The rows in use are read from memory. Its memos are first in, first out, which is quick to read."""

    def __init__(self, file: IndexFile) -> None:
        self._file = file
        self._lock = threading.RLock()
        self._unwritten = Layer(file)
        self._records: FIFOCache[str, Row | None] = FIFOCache(MAX_RECORDS_BYTES, _record_bytes)
        self._sets: FIFOCache[str, Sequence[bytes]] = FIFOCache(MAX_SETS_BYTES, _set_bytes)
        self._batch: list[Changes | None] = []  # since the last write was prepared; None erases the file
        self._backlog: list[Changes | None] = []  # the writer's own: what it has not yet been able to write
        self._recent: deque[Changes] = deque(maxlen=MAX_CHANGES_REPLAYED)
        self._version = 0  # it counts the changes
        self._cleared_version = 0
        self._erased_version = 0

    @property
    def is_damaged(self) -> bool:
        """A file that is about to be erased does not count."""
        return self._erased_version >= self._cleared_version and self._file.is_damaged

    def get(self, name: str) -> Row | None:
        try:
            return self._records[name]
        except KeyError:
            with self._lock:
                row = self._unwritten.get(name)
                self._remember(name, row)
                return row

    def scan(self, name: str, past: bytes, limit: int, reverse: bool = False) -> Sequence[bytes]:
        with self._lock:
            if (members := self._sets.get(name)) is None:
                members = self._unwritten.scan(name, b"", MAX_MEMBERS_REMEMBERED + 1)
                members = members if len(members) <= MAX_MEMBERS_REMEMBERED else _TOO_MANY
                self._sets[name] = members
            if members is _TOO_MANY:
                return self._unwritten.scan(name, past, limit, reverse)
            return scan_sorted(members, past, limit, reverse)

    def apply(self, changes: Changes) -> None:
        if not changes.records and not changes.members:
            return
        with self._lock:
            self._unwritten.apply(changes)
            for name, row in changes.records.items():
                self._remember(name, row)
            for name, _ in changes.members:
                if self._sets.get(name) is not _TOO_MANY:
                    self._sets.pop(name, None)
            self._batch.append(changes)
            self._recent.append(changes)
            self._version += 1

    def clear(self) -> None:
        with self._lock:
            self._unwritten.clear()
            self._records.clear()
            self._sets.clear()
            self._batch = [None]
            self._recent.clear()
            self._version += 1
            self._cleared_version = self._version

    def prepare_write(self) -> Callable[[], None]:
        """What the writer's thread must do to bring the file up to this moment."""
        batch = self._batch
        version = self._version
        self._batch = []
        return lambda: self._write(batch, version)

    def _write(self, batch: list[Changes | None], version: int) -> None:
        """After a failure the changes stay in memory, and the next write tries them again."""
        self._backlog = batch if batch[:1] == [None] else self._backlog + batch
        if self._backlog[:1] == [None]:
            self._file.erase()
            self._backlog.pop(0)
            self._erased_version = version
        merged = Changes()
        for changes in filter(None, self._backlog):
            merged.records |= changes.records
            merged.members |= changes.members
        if self._backlog:
            self._backlog = [merged]
            self._file.write(merged)
            self._backlog = []
        if not self._file.is_damaged:
            self._drop_written(version)

    def _drop_written(self, version: int) -> None:
        """Keep only the changes since that version. If the writer is far behind, a later write does this."""
        with self._lock:
            later = self._version - version
            if later > len(self._recent):
                return
            while len(self._recent) > later:
                self._recent.popleft()
            self._unwritten = Layer(self._file)
            for changes in self._recent:
                self._unwritten.apply(changes)

    def _remember(self, name: str, row: Row | None) -> None:
        self._records.pop(name, None)
        if _record_bytes(row) <= MAX_RECORDS_BYTES:
            self._records[name] = row


def _record_bytes(row: Row | None) -> int:
    if isinstance(row, Node):
        return 3 * ENTRY_BYTES + row.span.symbols.nbytes
    if isinstance(row, EntryRow):
        return 3 * ENTRY_BYTES + _MARK_BYTES * len(row.marks)
    return ENTRY_BYTES


def _set_bytes(members: Sequence[bytes]) -> int:
    return ENTRY_BYTES + sum(len(member) + 50 for member in members)
