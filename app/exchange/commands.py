"""`branchline import` and `branchline export`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from threading import Event

from app.exchange.exporting import export_to
from app.exchange.importing import import_from
from app.folders import Folders
from app.process import on_termination
from app.store.backups import backups_of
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
    export_to(path, every_conversation(store), pins)


def run_import(folders: Folders, path: Path, restore_deleted: bool) -> int:
    stop, shown = Event(), -1

    def proceed(fraction: float) -> bool:
        nonlocal shown
        if sys.stderr.isatty() and shown != (shown := int(100 * fraction)):
            print(f"{shown}%", end="\r", file=sys.stderr, flush=True)
        return not stop.is_set()

    on_termination(stop.set)
    with closing(Store(folders.database)) as store:
        outcome = import_from(path, store, proceed, restore_deleted)
    for line in outcome.skipped:
        print(f"Skipped: {line}", file=sys.stderr)
    print(outcome.summary())
    if outcome.deleted:
        print("To bring back what you had deleted, add --restore-deleted.", file=sys.stderr)
    if outcome.was_cancelled:
        return 130
    return 0 if outcome.messages or outcome.chats or outcome.pins or outcome.known or outcome.deleted else 1


def run_export(folders: Folders, path: Path, wanted: str | None) -> int:
    if not folders.database.exists() and not backups_of(folders.database):
        raise RefusedError(f"There is no library in {folders.data}. Check --data-dir.")
    with closing(Store(folders.database)) as store:
        if wanted is None:
            export_library(path, store, folders.data)
            return 0
        chats = [chat for chat in store.every_chat() if wanted in (chat.id, chat.title)]
        if len(chats) != 1:
            ids = ", ".join(chat.id for chat in chats)
            raise RefusedError(
                f"Several chats have that title. Give one of: {ids}"
                if chats
                else f"No chat has the title or id '{wanted}'."
            )
        export_to(path, [MessageTree(store, chats[0])])
    return 0
