"""Taking the words of deleted messages out of the database's files.

They linger in three places: the index until it is merged, the write-ahead log until it is cut, and,
even under `secure_delete`, the slack of pages that were rebalanced, until the file is rewritten.
"""

import sqlite3
import time

# A rewrite shuts out the window's writes, so a larger file has its own when the window has closed.
QUICK_REWRITE_BYTES = 32 * 2**20

_PAGES_PER_MERGE = 200
_PAUSE_SECONDS = 0.03  # in which a waiting write gets its turn


def scrub(connection: sqlite3.Connection, may_block: bool) -> None:
    """Safe to interrupt: the deletions stay on record until the last step."""
    (latest,) = connection.execute("select max(seq) from deletions").fetchone()
    if latest is None:
        return
    while _merge_index(connection):
        time.sleep(0 if may_block else _PAUSE_SECONDS)
    (size,) = connection.execute(
        """select (page_count - freelist_count) * page_size
           from pragma_page_count, pragma_freelist_count, pragma_page_size"""
    ).fetchone()
    if rewrites := may_block or size <= QUICK_REWRITE_BYTES:
        connection.execute("pragma temp_store = file")  # or the whole copy is held in RAM
        connection.execute("vacuum")
    is_busy, _, _ = connection.execute("pragma wal_checkpoint(truncate)").fetchone()
    if rewrites and not is_busy:
        with connection:
            connection.execute("delete from deletions where seq <= ?", [latest])


def _merge_index(connection: sqlite3.Connection) -> bool:
    """False once it is a single segment."""
    before = connection.total_changes
    with connection:
        connection.execute("insert into words (words, rank) values ('merge', ?)", [-_PAGES_PER_MERGE])
    return connection.total_changes - before > 1
