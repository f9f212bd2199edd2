"""Failures whose message is written for the user."""

import sqlite3


class StoreError(Exception):
    """The database cannot be used."""


class DamagedError(StoreError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The database of your chats is damaged ({cause}).")


def in_words(error: BaseException) -> BaseException:
    """SQLite's complaint as one of ours. Any other error stays as it is."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return DamagedError(error)
    if isinstance(error, sqlite3.OperationalError) and str(error).startswith("Could not decode"):
        return DamagedError("a text cannot be read")  # Python's own complaint has no code, and quotes it
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY):
        return StoreError(f"Could not save to the database ({error}). Is the disk full, or read-only?")
    return StoreError(f"Could not use the database ({error}).") if isinstance(error, sqlite3.Error) else error
