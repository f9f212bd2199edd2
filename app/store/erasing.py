"""Taking what was deleted out of the database and out of every copy of it."""

import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from app.store import erasures
from app.store.backups import backups_of, partial_backup_of
from app.store.erasures import Erasure
from app.store.errors import DamagedError, in_words
from app.store.salvage import reduce_to_unrescued
from app.store.scrub import request_scrub, scrub
from app.store.store import Store

STEPS_BETWEEN_STOP_CHECKS = 100_000

# The text that a record can lose while it stays. A draft may have become a message that was deleted.
_EDITED_COLUMNS = {"chats": ("title", "draft", "edits"), "pins": ("name", "messages", "greetings")}


@dataclass(frozen=True)
class _Changes:
    """Read before any backup is opened, so that damage to the database is never blamed on a backup."""

    deleted_ids: set[str]
    unused_ids: set[str]
    edited_values: list[tuple[str, str, str, str | None]]  # the table, the column, the id and the value
    pin_drafts: set[tuple[str, ...]]  # the rows that remain


def erase_deleted(
    store: Store,
    database: Path,
    may_block: bool,
    pending: Sequence[Erasure] | None = None,
    is_stopped: Callable[[], bool] = lambda: False,
) -> None:
    """Carry out these erasures, or all that are left. Safe to interrupt: a later call does the rest."""
    connection = store.db.conn
    if pending is None:
        pending = erasures.left_in_copies(connection)
    try:
        if any(erasure.kind != "unused" for erasure in pending):
            _erase_from_copies(store, database, {erasure.id for erasure in pending}, is_stopped)
            erasures.mark_gone_from_copies(connection, pending)
    finally:
        scrub(connection, may_block)


def _erase_from_copies(store: Store, database: Path, ids: set[str], is_stopped: Callable[[], bool]) -> None:
    changes = _read_changes(store.db.conn, ids)
    partial_backup_of(database).unlink(missing_ok=True)
    for scratch in database.parent.glob("recovering-*"):  # of a recovery that was killed
        shutil.rmtree(scratch)
    for backup in backups_of(database):
        try:
            with closing(sqlite3.connect(backup)) as copy:
                copy.set_progress_handler(is_stopped, STEPS_BETWEEN_STOP_CHECKS)
                _erase_from_backup(copy, changes)
        except sqlite3.Error as error:
            if not isinstance(in_words(error), DamagedError):
                raise
            backup.unlink()  # it can neither be edited nor be recovered from
    for folder in database.parent.glob("damaged-????-??-??-??????"):
        reduce_to_unrescued(folder / database.name, store)


def _read_changes(live: sqlite3.Connection, ids: set[str]) -> _Changes:
    values = [
        (table, column, id, value)
        for id in erasures.among(live, ids, "edited")
        for table, columns in _EDITED_COLUMNS.items()
        for column in columns
        for (value,) in live.execute(f"select {column} from {table} where id = ?", [id])
    ]
    return _Changes(
        erasures.among(live, ids, "deleted"),
        erasures.among(live, ids, "unused"),
        values,
        set(live.execute("select * from pin_drafts")),
    )


def _erase_from_backup(copy: sqlite3.Connection, changes: _Changes) -> None:
    """The backup stays in its own format, so that the version that made it can still open it."""
    with copy:
        copy.execute("begin")
        erasures.create_table(copy)
        erasures.record(copy, "deleted", changes.deleted_ids, is_pending=False)
        count = erasures.remove_rows(copy, changes.deleted_ids | changes.unused_ids)
        for table, column, id, value in changes.edited_values:
            if column in erasures.columns_of(copy, table):
                update = f"update {table} set {column} = ?1 where id = ?2 and {column} is not ?1"
                count += copy.execute(update, [value, id]).rowcount
        if erasures.columns_of(copy, "pin_drafts"):
            for id, *_ in set(copy.execute("select * from pin_drafts")) - changes.pin_drafts:
                count += copy.execute("delete from pin_drafts where id = ?", [id]).rowcount
        if count:
            request_scrub(copy)
    scrub(copy, may_block=True)
