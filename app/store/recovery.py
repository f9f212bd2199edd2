"""Replacing a damaged database with a backup, and with whatever newer can still be read from it."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import asdict

from app.store import erasures
from app.store.backups import backups_of, check
from app.store.errors import StoreError
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord
from app.store.scrub import request_scrub
from app.store.store import Store

_UNREADABLE = (sqlite3.Error, StoreError)


def latest_sound_backup(database: Path) -> Path | None:
    for backup in backups_of(database):
        with suppress(*_UNREADABLE), closing(sqlite3.connect(backup)) as connection:
            check(connection)
            return backup
    return None


def recover(database: Path, backup: Path | None) -> Path | None:
    """Returns the folder to which the damaged files were moved, unchanged, if there were any."""
    files = [file for end in ("-shm", "-wal", "") if (file := Path(f"{database}{end}")).exists()]
    aside = database.with_name(f"damaged-{datetime.now():%Y-%m-%d-%H%M%S}")
    with TemporaryDirectory(prefix="recovering-", dir=database.parent) as scratch:
        fresh = Path(scratch, "fresh", database.name)
        fresh.parent.mkdir()
        fresh.touch(0o600)
        if backup:
            shutil.copyfile(backup, fresh)
        for file in files:
            shutil.copy(file, scratch)
        with closing(Store(fresh)) as store:
            if backup is None and (unwanted := latest_sound_backup(database)):
                with suppress(*_UNREADABLE), closing(sqlite3.connect(unwanted)) as connection:
                    _repeat_erasures(connection, store)
            _rescue(Path(scratch, database.name), store)
        for file in files:
            aside.mkdir(0o700, exist_ok=True)
            file.rename(aside / file.name)
        fresh.replace(database)
    return aside if files else None


def _rescue(path: Path, store: Store) -> None:
    with suppress(*_UNREADABLE), closing(Store(path)) as damaged:
        with suppress(*_UNREADABLE):
            _repeat_erasures(damaged.db.conn, store)
        with suppress(*_UNREADABLE):
            for pin in damaged.pins():
                store.add_missing([pin])
                store.change(pin, **asdict(pin))
        with suppress(*_UNREADABLE):
            for folder in damaged.folders():
                store.add_missing([folder])
                store.change(folder, **asdict(folder))
        with suppress(*_UNREADABLE), store.atomic():
            store.db.execute("delete from pin_drafts")
            store.add_all(damaged.pin_drafts())
        for (id,) in damaged.db.execute("select id from chats"):
            with suppress(*_UNREADABLE):
                if chat := damaged.chat(id):
                    _rescue_chat(damaged, chat, store)


def _repeat_erasures(source: sqlite3.Connection, store: Store) -> None:
    """What was deleted since the backup stays deleted."""
    rows = source.execute("select id, kind, in_copies, in_cache from erasures").fetchall()
    with store.atomic():
        store.db.conn.executemany(
            "insert or replace into erasures (id, kind, in_copies, in_cache) values (?, ?, ?, ?)", rows
        )
        erasures.remove_rows(store.db.conn, (id for id, kind, *_ in rows if kind != "edited"))
        request_scrub(store.db.conn)


def _rescue_chat(damaged: Store, chat: ChatRecord, store: Store) -> None:
    messages = MessageTree(damaged, chat).every_message()
    with store.atomic():
        store.add_missing([chat, *messages])
        store.change(chat, **asdict(chat))
