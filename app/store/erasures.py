"""The record of what the user deleted. It holds ids alone, never text.

It tells which backups and cache files must still give something up, and what an import or a recovery
must not bring back.
"""

import json
from collections.abc import Container, Iterable
from sqlite3 import Connection
from typing import Literal, NamedTuple

# A record is "edited" if it stays and has lost some text. An "unused" chat is a blank one that was left.
Kind = Literal["deleted", "edited", "unused"]


class Erasure(NamedTuple):
    seq: int
    id: str
    kind: Kind


def create_table(connection: Connection) -> None:
    """A backup of format 1 is given the table too, so the migration may find it there."""
    connection.execute("""
        create table if not exists erasures (
            seq integer primary key autoincrement, id text not null, kind text not null,
            in_copies integer not null default 1, in_cache integer not null default 1, unique (id, kind)
        )""")
    for column in ("in_copies", "in_cache"):
        connection.execute(f"create index if not exists erasures_{column} on erasures (seq) where {column}")


def record(connection: Connection, kind: Kind, ids: Iterable[str], is_pending: bool = True) -> None:
    connection.executemany(
        "insert or replace into erasures (id, kind, in_copies, in_cache) values (?1, ?2, ?3, ?3)",
        ((id, kind, is_pending) for id in ids),
    )


def withdraw(connection: Connection, ids: Iterable[str]) -> None:
    """These records exist again."""
    connection.execute(
        "delete from erasures where kind != 'edited' and id in (select value from json_each(?))",
        [json.dumps(list(ids))],
    )


def among(connection: Connection, ids: Iterable[str], *kinds: Kind) -> set[str]:
    """Those of the ids that have an erasure of one of these kinds."""
    rows = connection.execute(
        "select id, kind from erasures where id in (select value from json_each(?))", [json.dumps(list(ids))]
    )
    return {id for id, kind in rows if kind in kinds}


def left_in_copies(connection: Connection, spared: Container[str] = ()) -> list[Erasure]:
    """What a backup or a damaged database may still hold."""
    rows = connection.execute("select seq, id, kind from erasures where in_copies")
    return [erasure for erasure in map(Erasure._make, rows) if erasure.id not in spared]


def left_in_cache(connection: Connection) -> frozenset[str]:
    """The ids of which no engine is known to have been told."""
    return frozenset(id for (id,) in connection.execute("select id from erasures where in_cache"))


def mark_gone_from_copies(connection: Connection, erasures: Iterable[Erasure]) -> None:
    with connection:
        connection.executemany(
            "update erasures set in_copies = 0 where seq = ?", ([erasure.seq] for erasure in erasures)
        )
        connection.execute("delete from erasures where kind = 'unused' and not in_copies")


def mark_gone_from_cache(connection: Connection) -> None:
    """For when an engine that was told of every erasure has ended in good order."""
    with connection:
        connection.execute("update erasures set in_cache = 0 where in_cache")


def remove_rows(connection: Connection, ids: Iterable[str]) -> int:
    """Delete these chats, messages, pins and folders. Works on every format.

    The messages that hang from them go too. Returns how many rows went.
    """
    given = [json.dumps(list(ids))]
    doomed = """
        with recursive doomed (seq, id) as (
            select seq, id from messages where id in (select value from json_each(?1))
            union select seq, id from messages where chat_id in (select value from json_each(?1))
            union select messages.seq, messages.id from messages join doomed on parent_id = doomed.id
        ) select seq from doomed"""
    statements = [
        f"delete from words where rowid in ({doomed})",
        f"delete from messages where seq in ({doomed})",
        "delete from chats where id in (select value from json_each(?))",
        "delete from pins where id in (select value from json_each(?))",
    ]
    if columns_of(connection, "folders"):
        statements.append("delete from folders where id in (select value from json_each(?))")
    return sum(connection.execute(statement, given).rowcount for statement in statements)


def columns_of(connection: Connection, table: str) -> set[str]:
    """Empty if a backup's format has no such table."""
    return {name for (name,) in connection.execute("select name from pragma_table_info(?)", [table])}
