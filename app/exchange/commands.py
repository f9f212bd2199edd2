"""Exporting the whole library, for the window and for `branchline export`."""

from collections.abc import Iterator
from pathlib import Path

from app.exchange.exporting import export_to
from app.store.message_tree import MessageTree
from app.store.store import Store
from engine.errors import RefusedError


def every_conversation(store: Store) -> Iterator[MessageTree]:
    """One in memory at a time. Chats that were never used are left out."""
    conversations = (MessageTree(store, chat) for chat in store.every_chat())
    return (each for each in conversations if each.messages or not each.is_unused)


def export_library(path: Path, store: Store, folder: Path) -> None:
    """An empty library is refused, since its export could only replace a better one."""
    pins = store.pins()
    if not pins and next(every_conversation(store), None) is None:
        raise RefusedError(f"The library in {folder} has no chats to export.")
    export_to(path, every_conversation(store), pins, store.folders())
