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
from app.store.store import Store

Row = dict[str, Value]

_FILE_NAME = "unrescued.jsonl"
# A page does not name its table, but no two tables have had the same number of columns.
_FIRST_FORMAT_COLUMNS = {"chats": 12, "messages": 16, "pins": 5}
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
    columns = {table: list(store.db.table(table).columns_dict) for table in _FIRST_FORMAT_COLUMNS}
    for values in rows_in(path):
        for table, names in columns.items():
            if _FIRST_FORMAT_COLUMNS[table] <= len(values) <= len(names) and values[0] not in _SCHEMA_ROWS:
                yield {"table": table, **dict(zip(names, values, strict=False))}
