"""Copies of the database, in a folder beside it."""

import sqlite3
from datetime import date, datetime
from pathlib import Path

from app.store.errors import DamagedError, StoreError

KEPT = 3
_NAME = "%Y-%m-%d-%H%M%S.db"


def backups_of(database: Path) -> list[Path]:
    """Newest first."""
    return sorted(database.parent.glob("backups/????-??-??-??????.db"), reverse=True)


def partial_backup_of(database: Path) -> Path:
    """Where a backup is written before it gets its name."""
    return database.parent / "backups" / "next.part"


def made_at(backup: Path) -> datetime:
    return datetime.strptime(backup.name, _NAME)


def is_due(database: Path) -> bool:
    return all(made_at(backup).date() != date.today() for backup in backups_of(database))


def check(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("pragma quick_check(1)").fetchone()
    if verdict != "ok":
        raise DamagedError(verdict.splitlines()[-1])


def back_up(connection: sqlite3.Connection, database: Path) -> None:
    """Checked first, so that a damaged database never displaces a sound copy."""
    check(connection)
    earlier = backups_of(database)
    partial = partial_backup_of(database)
    partial.parent.mkdir(0o700, exist_ok=True)
    partial.unlink(missing_ok=True)
    try:
        connection.execute("vacuum into ?", [str(partial)])
        made = partial.replace(partial.with_name(datetime.now().strftime(_NAME)))
    except sqlite3.OperationalError as error:
        raise StoreError(f"Could not back up the database to {partial.parent} ({error}).") from error
    finally:
        partial.unlink(missing_ok=True)
    for old in [backup for backup in earlier if backup != made][KEPT - 1 :]:
        old.unlink()
