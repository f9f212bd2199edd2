"""The database's format. A released migration is never changed: add another."""

import sqlite3
from contextlib import ExitStack
from pathlib import Path

from sqlite_utils import Database, Migrations

from app.store import erasures, word_index
from app.store.backups import back_up, backups_of
from app.store.errors import DamagedError, StoreError, in_words

migrations = Migrations("branchline")

_PRAGMAS = (
    "foreign_keys = on",
    "synchronous = normal",
    "secure_delete = on",
    "temp_store = memory",
    "cache_size = -32768",
)


@migrations(name="1")
def first_format(db: Database) -> None:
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
    db.execute("create table deletions (seq integer primary key, stage integer not null default 0)")
    db.execute("create index chats_by_recency on chats (archived, starred, updated_at)")
    db.execute("create index messages_by_chat on messages (chat_id)")
    db.execute("create index messages_by_parent on messages (parent_id)")
    db.execute("create index messages_streaming on messages (state) where state = 'streaming'")
    db.execute(
        """create virtual table words
           using fts5 (text, tokenize="unicode61 tokenchars '+#'", prefix='1 2 3')"""
    )
    db.execute("insert into words (words, rank) values ('usermerge', 2)")  # or a scrub's merge can stall
    db.execute("insert into words (words, rank) values ('automerge', 8)")  # fewer merges in an import


@migrations(name="2")
def second_format(db: Database) -> None:
    """From this format on, a setting in a chat's sampling may also be null."""
    for table in ("chats", "pins"):
        db.execute(f"alter table {table} add column effort text not null default ''")
    db.execute("alter table chats add column edits text not null default '{}'")
    db.execute("alter table chats add column is_blank integer not null default 0")
    db.execute("alter table messages add column section_name text not null default ''")
    db.execute("""
        update chats set is_blank = true
        where title = '' and thinking and not starred and not archived and sampling is null
        and steering = '[]' and not exists (
            select 1 from messages where chat_id = chats.id and (edited or not pinned and role != 'system')
        )""")
    db.execute("""
        create table pin_drafts (
            id text primary key, name text not null, text text not null, attachments text not null
        )""")
    erasures.create_table(db.conn)


@migrations(name="3")
def third_format(db: Database) -> None:
    """From this format on, the index also holds the words of attached files."""
    for column in ("pin_id", "folder_id", "scroll_id"):
        db.execute(f"alter table chats add column {column} text not null default ''")
    db.execute("alter table chats add column scroll_offset integer not null default 0")
    for table in ("pins", "pin_drafts"):
        db.execute(f"alter table {table} add column sampling text")
        db.execute(f"alter table {table} add column greetings text not null default '[]'")
        db.execute(f"alter table {table} add column model text not null default ''")
    db.execute("alter table pin_drafts add column tools text not null default '[]'")
    db.execute("alter table chats add column approvals text not null default '[]'")
    for column in ("passages", "tools"):
        db.execute(f"alter table messages add column {column} text not null default '[]'")
    for column in ("summary", "call"):
        db.execute(f"alter table messages add column {column} text")
    db.execute("alter table pins add column is_collapsed integer not null default 0")
    db.execute("alter table pins add column is_held integer not null default 1")
    db.execute(
        "create table folders (id text primary key, name text not null, is_collapsed integer not null)"
    )
    # A chat took its pin's date, to the microsecond. Pins that share a date cannot be told apart.
    db.execute("""
        update chats set pin_id = (select id from pins where pins.date = chats.date)
        where date in (select date from pins group by date having count(*) = 1)
        and exists (select 1 from messages where chat_id = chats.id and pinned)""")
    db.execute("create index chats_by_pin on chats (pin_id, archived, starred, updated_at)")
    db.execute("create index chats_by_folder on chats (folder_id, archived, starred, updated_at)")
    db.execute("create index messages_by_time on messages (created_at)")
    db.execute("""
        create index messages_named on messages (branch_name, section_name)
        where branch_name != '' or section_name != ''
        """)
    word_index.add_attached_text(db)


def open_database(path: Path | None) -> Database:
    """In memory if there is no path."""
    try:
        with ExitStack() as on_failure:
            db = _connect(path) if path else Database(memory=True)
            on_failure.callback(db.close)
            if path and (applied := {each.name for each in migrations.applied(db)}):
                _prepare_migration(db, path, applied)
            migrations.apply(db)
            db.enable_wal()
            for pragma in _PRAGMAS:
                db.execute(f"pragma {pragma}")
            on_failure.pop_all()
    except sqlite3.Error as error:
        raise in_words(error) from error
    return db


def _connect(path: Path) -> Database:
    if not (path.exists() and path.stat().st_size):
        if backups_of(path):  # starting afresh would in time displace them
            raise DamagedError("it is empty or missing")
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
    return Database(path, execute_plugins=False)


def _prepare_migration(db: Database, path: Path, applied: set[str]) -> None:
    if applied - {each.name for each in migrations.pending(Database(memory=True))}:
        raise StoreError(f"{path} was written by a newer Branchline. Update to open it; it is untouched.")
    if migrations.pending(db):
        back_up(db.conn, path)
