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
from app.store.conversation import Conversation
from app.store.errors import StoreError
from app.store.library import Library
from app.store.records import ChatRecord
from app.store.scrub import request_scrub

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
        with closing(Library(fresh)) as library:
            if backup is None and (unwanted := latest_sound_backup(database)):
                with suppress(*_UNREADABLE), closing(sqlite3.connect(unwanted)) as connection:
                    _repeat_erasures(connection, library)
            _rescue(Path(scratch, database.name), library)
        for file in files:
            aside.mkdir(0o700, exist_ok=True)
            file.rename(aside / file.name)
        fresh.replace(database)
    return aside if files else None


def _rescue(path: Path, library: Library) -> None:
    with suppress(*_UNREADABLE), closing(Library(path)) as damaged:
        with suppress(*_UNREADABLE):
            _repeat_erasures(damaged.db.conn, library)
        with suppress(*_UNREADABLE):
            for pin in damaged.pins():
                library.add_missing([pin])
                library.change(pin, **asdict(pin))
        with suppress(*_UNREADABLE), library.atomic():
            library.db.execute("delete from pin_drafts")
            library.add_all(damaged.pin_drafts())
        for (id,) in damaged.db.execute("select id from chats"):
            with suppress(*_UNREADABLE):
                if chat := damaged.chat(id):
                    _rescue_chat(damaged, chat, library)


def _repeat_erasures(source: sqlite3.Connection, library: Library) -> None:
    """What was deleted since the backup stays deleted."""
    rows = source.execute("select id, kind, in_copies, in_cache from erasures").fetchall()
    with library.atomic():
        library.db.conn.executemany(
            "insert or replace into erasures (id, kind, in_copies, in_cache) values (?, ?, ?, ?)", rows
        )
        erasures.remove_rows(library.db.conn, (id for id, kind, *_ in rows if kind != "edited"))
        request_scrub(library.db.conn)


def _rescue_chat(damaged: Library, chat: ChatRecord, library: Library) -> None:
    messages = Conversation(damaged, chat).every_message()
    with library.atomic():
        library.add_missing([chat, *messages])
        library.change(chat, **asdict(chat))
