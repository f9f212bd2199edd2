"""The disk tier's table as a SQLite file. Any thread may read it. Only the writer's thread changes it."""

import errno
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh3_64_digest

from cache.register import TOTALS
from cache.rows import Node, Row, decode_row, encode_row
from cache.table import Changes

INDEX_NAME = "index.db"

_FORMAT = 1  # it seeds the checksums, so the rows of another format read as damaged
_SCHEMA = """
    pragma journal_mode = wal;
    create table if not exists rows (
        name text, member blob, content blob, checksum blob, states integer, primary key (name, member)
    ) without rowid;
"""
_UNLISTED = """
    select json_group_array(value) from json_each(?) where not exists (
        select 1 from rows where name = substr(value, 1, 32) and member = x''
        and states >= case substr(value, 33) when '.span' then 1 when '.checkpoint' then 2 end
    )
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class IndexFile:
    """A record is a row with an empty member. Damage reads as no rows, and sets `is_damaged`.

    The file exists only while it lists something. A clean exit seals the folder, by giving it and the file
    the same time in the past. Whatever changes either of them afterwards breaks the seal.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / INDEX_NAME
        self._lock = threading.Lock()  # for the reader
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._data_version = 0
        self.is_damaged = False
        self.was_sealed = False
        with suppress(OSError):
            self.was_sealed = (
                self._path.stat().st_mtime_ns == folder.stat().st_mtime_ns and not self._has_log()
            )
            with self._noting_damage():
                self._connect()
                self.is_damaged = self.get(TOTALS) is None  # every index has this record

    def get(self, name: str) -> Row | None:
        for _, content in self._select(name, "and member = x''"):
            return decode_row(content)
        return None

    def scan(self, name: str, past: bytes, limit: int, reverse: bool = False) -> Sequence[bytes]:
        condition = "member < ? order by member desc" if reverse else "member > ? order by member"
        members = [member for member, _ in self._select(name, f"and {condition} limit ?", past, limit)]
        if [past, *members] != sorted({past, *members}, reverse=reverse):
            self.is_damaged = True
            return []
        return members

    def unlisted(self, file_names: list[str]) -> list[str]:
        if self._writer is None:
            return file_names
        with self._noting_damage():
            names = msgspec.json.encode([name for name in file_names if name.isascii()]).decode()
            return msgspec.json.decode(self._writer.execute(_UNLISTED, [names]).fetchone()[0], type=list[str])
        return []

    def write(self, changes: Changes) -> None:
        """All of them or none."""
        rows = [(name, b"", row) for name, row in changes.records.items() if row is not None]
        members = [(*key, None) for key, is_present in changes.members.items() if is_present]
        deleted = [(name, b"") for name, row in changes.records.items() if row is None]
        deleted += [key for key, is_present in changes.members.items() if not is_present]
        with self._reporting_failure():
            writer = self._writer or self._create()
            if not self._path.exists() or self._data_version != _data_version(writer):
                self.is_damaged = True  # it was deleted, or another process has written to it
                return
            with writer:
                writer.executemany("delete from rows where name = ? and member = ?", deleted)
                writer.executemany("replace into rows values (?, ?, ?, ?, ?)", map(_columns, rows + members))

    def empty_log(self) -> None:
        if self._writer:
            with self._reporting_failure():
                self._writer.execute("pragma wal_checkpoint(truncate)")

    def erase(self) -> None:
        self._disconnect()
        self.is_damaged = False
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError, NotADirectoryError):
                self._path.with_name(INDEX_NAME + suffix).unlink()

    def close(self, seal: bool) -> None:
        self._disconnect()
        with suppress(OSError):
            if self.is_damaged:
                self.erase()
            elif seal and not self._has_log():
                moment = int(time.time()) - 10  # further back than any file system rounds
                for path in (self._path, self._path.parent):
                    os.utime(path, (moment, moment))

    def _has_log(self) -> bool:
        return self._path.with_name(f"{INDEX_NAME}-wal").exists()

    def _create(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._path.touch(0o600)
        return self._connect()

    def _connect(self) -> sqlite3.Connection:
        writer = sqlite3.connect(self._path, check_same_thread=False)
        try:
            writer.executescript(f"pragma secure_delete = on; pragma synchronous = normal; {_SCHEMA}")
            self._data_version = _data_version(writer)
            with self._lock:
                self._reader = sqlite3.connect(self._path, check_same_thread=False)
        except BaseException:
            writer.close()
            raise
        self._writer = writer
        return writer

    def _disconnect(self) -> None:
        with self._lock:
            for connection in filter(None, (self._reader, self._writer)):
                connection.close()
            self._reader = self._writer = None

    def _select(self, name: str, condition: str, *values: object) -> list[tuple[bytes, bytes]]:
        query = f"select member, content, checksum from rows where name = ? {condition}"
        with self._lock, self._noting_damage():
            rows = self._reader.execute(query, (name, *values)).fetchall() if self._reader else []
            if all(checksum == _checksum(name, member, content) for member, content, checksum in rows):
                return [(member, content) for member, content, _ in rows]
            self.is_damaged = True
        return []

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, MemoryError, TypeError, ValueError):  # a damaged column can be of any type
            self.is_damaged = True

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
                raise OSError(errno.EIO, str(error)) from error
            self.is_damaged = True


def _data_version(connection: sqlite3.Connection) -> int:
    """It changes when another connection writes."""
    return int(connection.execute("pragma data_version").fetchone()[0])


def _columns(given: tuple[str, bytes, Row | None]) -> tuple[Any, ...]:
    name, member, row = given
    content = b"" if row is None else encode_row(row)
    states = 1 + (row.checkpoint_bytes is not None) if isinstance(row, Node) else 0
    return str(name), member, content, _checksum(name, member, content), states


def _checksum(name: str, member: bytes, content: bytes) -> bytes:
    return xxh3_64_digest(name.encode() + member + content, seed=_FORMAT)
