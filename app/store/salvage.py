"""Erasing from a damaged database that was set aside.

Such a file cannot be edited, and may hold the only copy of a chat. It is therefore replaced by a text
file with the rows that the library lacks and the user never deleted.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from app.store import erasures
from app.store.pages import Value, rows_in
from app.store.records import PIN_DRAFT_PREFIX
from app.store.store import Store

Row = dict[str, Value]

_FILE_NAME = "unrescued.jsonl"
# A page does not name its table, so a row is told by its first value and its number of columns.
_FEWEST_COLUMNS = {"messages": 16, "chats": 12, "pins": 5, "folders": 3}
_SCHEMA_ROWS = ("table", "index")


def reduce_to_unrescued(damaged: Path, store: Store) -> None:
    """Also takes newer deletions out of the text file that an earlier call made."""
    unrescued = damaged.with_name(_FILE_NAME)
    partial = unrescued.with_suffix(".part")
    # The text file is put in place whole, so once it exists it has all that the database had.
    rows = _rows_of_text(unrescued) if unrescued.exists() else _rows_of_database(damaged, store)
    with partial.open("wb") as file:
        file.writelines(msgspec.json.encode(row) + b"\n" for row in rows if _is_unrescued(row, store))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(unrescued)
    for ending in ("", "-wal", "-shm"):
        Path(f"{damaged}{ending}").unlink(missing_ok=True)


def _is_unrescued(row: Row, store: Store) -> bool:
    id = row.get("id")
    if not isinstance(id, str) or not store.unknown([id]):
        return False
    return not erasures.among(store.db.conn, [id, str(row.get("chat_id"))], "deleted", "unused")


def _rows_of_text(path: Path) -> Iterator[Row]:
    with path.open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(line, type=Row)


def _rows_of_database(path: Path, store: Store) -> Iterator[Row]:
    columns = {table: list(store.db.table(table).columns_dict) for table in _FEWEST_COLUMNS}
    for values in rows_in(path):
        for table in _tables_that_begin_with(values[0]) if values else ():
            if _FEWEST_COLUMNS[table] <= len(values) <= len(columns[table]):
                yield {"table": table, **dict(zip(columns[table], values, strict=False))}


def _tables_that_begin_with(first: Value) -> tuple[str, ...]:
    if first is None:  # a page does not repeat the integer key among the values
        return ("messages",)
    if first in _SCHEMA_ROWS or str(first).startswith(PIN_DRAFT_PREFIX):
        return ()
    return ("chats", "pins", "folders")
