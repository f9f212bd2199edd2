"""The database's format. A released migration is never changed: add another."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

from app.store.errors import StoreError

migrations = Migrations("branchline")


@migrations(name="1")
def _first_format(db: Database) -> None:
    db.execute("""
        create table chats (
            id text primary key, title text not null, titled_by_user integer not null,
            date text not null, updated_at real not null, tip_id text,
            starred integer not null, archived integer not null, thinking integer not null,
            sampling text, steering text not null, draft text
        )""")
    db.execute("""
        create table messages (
            seq integer primary key, id text not null unique,
            chat_id text not null references chats(id), parent_id text references messages(id),
            role text not null, content text not null, reasoning text not null, attachments text not null,
            created_at real not null, state text not null, error text not null,
            edited integer not null, pinned integer not null, stats text,
            branch_name text not null, visited_at real not null
        )""")
    db.execute("""
        create table pins (
            id text primary key, name text not null, date text not null,
            thinking integer not null, messages text not null
        )""")
    db.execute("create index chats_by_recency on chats (archived, starred, updated_at)")
    db.execute("create index messages_by_chat on messages (chat_id)")
    db.execute("create index messages_by_parent on messages (parent_id)")
    db.execute("create index messages_streaming on messages (state) where state = 'streaming'")
    db.execute(
        """create virtual table words
           using fts5 (text, tokenize="unicode61 tokenchars '+#'", prefix='1 2 3')"""
    )


def open_database(path: Path | None) -> Database:
    """In memory if there is no path."""
    try:
        if path:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)
        db = Database(path) if path else Database(memory=True)
        if {applied.name for applied in migrations.applied(db)} - {"1"}:
            raise StoreError(f"{path} was written by a newer Branchline. Update to open it; it is untouched.")
        migrations.apply(db)
        db.enable_wal()
        for pragma in (
            "foreign_keys = on",
            "synchronous = normal",
            "secure_delete = on",
            "temp_store = memory",
            "cache_size = -32768",
        ):
            db.execute(f"pragma {pragma}")
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"Could not open {path}: {error}. The file was left as it is.") from error
    return db
