"""The disk tier's folder. One background thread makes every change to it, in order."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from cache import files
from cache.ledger import Ledger
from cache.spans import Holding, Span, State

SPARED_BYTES = 4 * 2**30

_OURS = re.compile(r"[0-9a-f]{32}\.(span|checkpoint|holding)(\.\w+\.part)?")


def free_bytes(folder: Path) -> int:
    """On the drive of a folder that need not exist yet. 0 if the drive is gone."""
    for nearest in (folder, *folder.parents):
        with suppress(OSError):
            return shutil.disk_usage(nearest).free
    return 0


class DiskShelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer = ThreadPoolExecutor(1, "cache-writer")
        self._may_write = threading.Event()
        self._may_write.set()
        self._unwritten: dict[str, State] = {}
        self._failures: SimpleQueue[tuple[str, OSError]] = SimpleQueue()

    def scan(self) -> Ledger:
        """Read back what is whole, and delete the rest of what is ours."""
        paths = [path for path in self._folder.glob("*") if _OURS.fullmatch(path.name)]
        sizes, spans, records = {}, {}, []
        for path in paths:
            if path.suffix == ".holding" and (record := files.read_record(path)):
                records.append(record)
            elif path.suffix in (".span", ".checkpoint") and (span := files.read_span(path)):
                sizes[path.name] = path.stat().st_size
                if path.name == span.body:
                    spans[span.name] = span
        ledger = Ledger()
        for record in sorted(records, key=lambda record: record.used_at):
            if holding := record.resolve(spans):
                keys = (key for span in holding.path for key in (span.body, span.checkpoint))
                ledger.add(holding, {key: sizes[key] for key in keys if key in sizes})
        for path in paths:
            if path.name not in ledger.sizes and path.name not in ledger.holdings:
                self.delete(path.name)
        return ledger

    def spare_bytes(self) -> int:
        """How much more the disk can take. Negative when it is already too full."""
        return free_bytes(self._folder) - SPARED_BYTES

    def get(self, key: str) -> State | None:
        state = self._unwritten.get(key)
        return files.read_state(self._folder / key) if state is None else state

    def put(self, key: str, span: Span, state: State) -> None:
        def write() -> None:
            try:
                self._write(key, files.encode_preamble(key, span, state), state.data)
            finally:
                self._unwritten.pop(key, None)

        self._unwritten[key] = state
        self._submit(key, write)

    def record(self, holding: Holding) -> None:
        content = files.encode_record(holding)
        self._submit(holding.key, lambda: self._write(holding.key, content))

    def delete(self, key: str) -> None:
        self._submit(key, lambda: (self._folder / key).unlink(missing_ok=True))

    def hold(self, held: bool) -> None:
        """Until told otherwise, or until someone waits for the writer."""
        (self._may_write.clear if held else self._may_write.set)()

    def wait(self) -> None:
        self.hold(False)
        self._writer.submit(lambda: None).result()

    def failures(self) -> Iterator[tuple[str, OSError]]:
        while not self._failures.empty():
            yield self._failures.get()

    def close(self) -> None:
        self.hold(False)
        self._writer.shutdown()

    def _submit(self, key: str, change: Callable[[], None]) -> None:
        def attempt() -> None:
            self._may_write.wait()
            try:
                change()
            except OSError as error:
                self._failures.put((key, error.with_traceback(None)))

        self._writer.submit(attempt)

    def _write(self, key: str, *parts: bytes | memoryview) -> None:
        """Atomic and private. Not synced: after a power cut the checksum turns a torn file into a miss."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        handle, temporary = tempfile.mkstemp(".part", f"{key}.", self._folder)
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(parts)
            Path(temporary).replace(self._folder / key)
        finally:
            with suppress(FileNotFoundError):
                Path(temporary).unlink()
