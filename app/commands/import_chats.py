"""`branchline import`: another program's export, or ours, into the library."""

import sys
from contextlib import closing
from pathlib import Path
from threading import Event

from app.exchange.importing import import_from
from app.folders import Folders
from app.process import INTERRUPTED, on_termination
from app.store.store import Store


def import_chats(folders: Folders, path: Path, restore_deleted: bool) -> int:
    stop = Event()
    shown_percent = -1

    def proceed(fraction: float) -> bool:
        nonlocal shown_percent
        percent = int(100 * fraction)
        if sys.stderr.isatty() and percent != shown_percent:
            shown_percent = percent
            print(f"{percent}%", end="\r", file=sys.stderr, flush=True)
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
        return INTERRUPTED
    return 0 if outcome.messages or outcome.chats or outcome.pins or outcome.known or outcome.deleted else 1
