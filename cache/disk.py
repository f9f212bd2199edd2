"""The disk tier's folder. One background thread makes every change to it, in order."""

import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from cache import files
from cache.index import INDEX_NAME, IndexFile
from cache.spans import State
from cache.stored_table import StoredTable

SPARED_BYTES = 4 * 2**30


def free_bytes(folder: Path) -> int:
    """On the drive of a folder that need not exist yet. 0 if the drive is gone."""
    for nearest in (folder, *folder.parents):
        with suppress(OSError):
            return shutil.disk_usage(nearest).free
    return 0


class DiskShelf:
    """A file for each state, and an index of them. Opening it reads neither the files nor the whole index.

    The index is written after the files, so a kill leaves at worst files that it does not list, which the
    next start deletes, and rows whose files are gone, which are misses.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer = ThreadPoolExecutor(1, "cache-writer")
        self._may_write = threading.Event()
        self._may_write.set()
        self._unwritten: dict[str, State] = {}
        self._failures: SimpleQueue[tuple[str, OSError]] = SimpleQueue()
        self._is_tidy = True  # no change has failed, so the folder has no file that the index lacks
        self._is_closed = False
        self._index = IndexFile(folder)
        self.table = StoredTable(self._index)
        if not self._index.was_sealed:
            self._submit(INDEX_NAME, self._delete_unlisted_files)

    def spare_bytes(self) -> int:
        """How much more the disk can take. Negative when it is already too full."""
        return free_bytes(self._folder) - SPARED_BYTES

    def get(self, key: str) -> State | None:
        state = self._unwritten.get(key)
        return files.read_state(self._folder / key) if state is None else state

    def put(self, key: str, state: State) -> None:
        def write() -> None:
            try:
                files.write_state(self._folder / key, state)
            finally:
                self._unwritten.pop(key, None)

        self._unwritten[key] = state
        self._submit(key, write)

    def delete(self, key: str) -> None:
        self._submit(key, lambda: (self._folder / key).unlink(missing_ok=True))

    def record(self) -> None:
        self._submit(INDEX_NAME, self.table.prepare_write())

    def clear(self) -> None:
        self.record()
        self._submit(INDEX_NAME, self._delete_unlisted_files)

    def scrub(self) -> None:
        """Leave no copy of a deleted row in the index's log."""
        self._submit(INDEX_NAME, self._index.empty_log)

    def pause(self, is_paused: bool) -> None:
        """Until told otherwise, or until someone waits for the writer."""
        if is_paused:
            self._may_write.clear()
        else:
            self._may_write.set()

    def wait(self) -> None:
        self.pause(False)
        self._writer.submit(lambda: None).result()

    def failures(self) -> Iterator[tuple[str, OSError]]:
        while not self._failures.empty():
            yield self._failures.get()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self.record()
        self.pause(False)
        self._writer.shutdown()
        self._index.close(seal=self._is_tidy)

    def _submit(self, key: str, change: Callable[[], None]) -> None:
        def attempt() -> None:
            self._may_write.wait()
            try:
                change()
            except OSError as error:
                self._is_tidy = False
                self._failures.put((key, error.with_traceback(None)))

        self._writer.submit(attempt)

    def _delete_unlisted_files(self) -> None:
        """They are left by a kill, a lost index or an earlier format. One that resists is tried next time."""
        for name in filter(files.is_ours, self._index.unlisted(files.names_in(self._folder))):
            try:
                (self._folder / name).unlink(missing_ok=True)
            except OSError:
                self._is_tidy = False
