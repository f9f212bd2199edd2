"""Taking the words of deleted messages out of the database's files.

They linger in three places: the index until it is merged, the write-ahead log until it is cut, and,
even under `secure_delete`, the slack of pages that were rebalanced, until the file is rewritten.
"""

import sqlite3
import time

# A rewrite shuts out the window's writes, so a larger file is rewritten only after the window has closed.
QUICK_REWRITE_BYTES = 32 * 2**20

# Up to SQLite 3.40 each full merge adds a level to the index, and the 2,000th leaves it unreadable.
# A rebuild starts the count again. The rows of `deletions` bound the merges since the last one.
_MAX_MERGES = 1000
PAGES_PER_STEP = 200
_PAUSE_SECONDS = 0.03  # in which a waiting write gets its turn

# The stages that a deletion goes through.
_MERGED = 1
_REWRITTEN = 2


def request_scrub(connection: sqlite3.Connection) -> None:
    """Note, in the caller's transaction, that the next scrub has words to take out."""
    connection.execute("insert into deletions default values")


def scrub(connection: sqlite3.Connection, may_block: bool) -> None:
    """Safe to interrupt. What a call that may not block leaves undone, a later one does."""
    latest, count, stage = connection.execute(
        "select max(seq), count(*), min(stage) from deletions"
    ).fetchone()
    if stage in (None, _REWRITTEN):
        return
    may_rewrite = may_block or _used_bytes(connection) <= QUICK_REWRITE_BYTES
    if count >= _MAX_MERGES and may_rewrite:
        _write(connection, "insert into words (words) values ('rebuild')")
        _write(connection, "delete from deletions where seq < ?", latest)
    elif count < _MAX_MERGES and stage != _MERGED:
        _merge_index(connection, 0 if may_block else _PAUSE_SECONDS)
        _write(connection, "update deletions set stage = max(stage, ?) where seq <= ?", _MERGED, latest)
    if may_rewrite:
        connection.execute("pragma temp_store = file")  # or the whole copy is held in RAM
        connection.execute("vacuum")
    is_busy, _, _ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
    if may_rewrite and not is_busy:
        _write(connection, "update deletions set stage = ? where seq <= ?", _REWRITTEN, latest)


def _merge_index(connection: sqlite3.Connection, pause_seconds: float) -> None:
    """A negative number of pages begins a full merge, and a positive one goes on with it."""
    pages = -PAGES_PER_STEP
    while _write(connection, "insert into words (words, rank) values ('merge', ?)", pages) > 1:
        pages = PAGES_PER_STEP
        time.sleep(pause_seconds)


def _used_bytes(connection: sqlite3.Connection) -> int:
    pages, free, size = (
        int(connection.execute(f"pragma {name}").fetchone()[0])
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _write(connection: sqlite3.Connection, statement: str, *values: int) -> int:
    """Returns the number of rows changed, those inside the index included."""
    before = connection.total_changes
    with connection:
        connection.execute(statement, values)
    return connection.total_changes - before
