"""Files on their way to becoming attachments, with progress and a way to stop."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal

from app.attachments import attachments_of
from app.control.background import Background
from app.documents.document import Request
from app.origins import digest_of, directory_of
from app.store.records import Attachment
from engine.errors import CancelledError, RefusedError

MAX_READINGS = 8  # at once; each has a process of its own
PROGRESS_MILLISECONDS = 100

OnRead = Callable[[tuple[Attachment, ...], list[str]], None]  # gets the files, and why others are missing


@dataclass(eq=False)
class Reading:
    """Files that were added together. Its thread writes the fields; the window's only reads, or stops it."""

    owner: str
    requests: Sequence[Request]
    stop: Event = field(default_factory=Event)
    index: int = 0  # of the file being read
    fraction: float = 0  # of that file
    files: list[Attachment] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def run(self) -> None:
        from app.documents.reader import Reader

        with closing(Reader(self.stop)) as reader, suppress(CancelledError):
            for index, request in enumerate(self.requests):
                self.fraction = 0
                self.index = index
                directory = directory_of(request)
                # Taken first, so that a change during the reading is noticed afterwards.
                digest = digest_of(Path(directory, request.name)) if directory else ""
                try:
                    document = reader.read(request, self._advance)
                    self.files += attachments_of(request.name, document, directory, digest)
                except RefusedError as error:
                    self.problems.append(str(error))

    def _advance(self, fraction: float) -> None:
        self.fraction = fraction


class Readings(QObject):
    changed = Signal()  # a reading has begun or ended
    progressed = Signal()  # one has begun, advanced or ended

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: list[Reading] = []
        self._background = Background(self, MAX_READINGS)
        self._ticker = QTimer(self, interval=PROGRESS_MILLISECONDS)
        self._ticker.timeout.connect(self.progressed)
        self.changed.connect(self.progressed)
        self._is_closed = False
        if application := QCoreApplication.instance():  # a dialog can still be open then
            application.aboutToQuit.connect(self.close)

    def start(self, owner: str, requests: Sequence[Request], on_read: OnRead) -> None:
        """After a stop, `on_read` gets the files that were already whole."""
        if not requests:
            return
        reading = Reading(owner, requests)

        def end(*failure: str) -> None:
            try:
                on_read(tuple(reading.files), [*reading.problems, *failure])
            finally:
                self._running.remove(reading)
                if not self._running:
                    self._ticker.stop()
                self.changed.emit()

        self._running.append(reading)
        self._background.run(reading.run, lambda _: end(), end)
        self._ticker.start()
        self.changed.emit()

    def owners(self) -> set[str]:
        return {reading.owner for reading in self._running}

    def of(self, owner: str) -> list[Reading]:
        return [reading for reading in self._running if reading.owner == owner]

    def progress(self, owner: str) -> tuple[str, float]:
        """What is being read, or nothing, and the fraction that is done."""
        readings = self.of(owner)
        if not readings:
            return "", 0
        total = sum(len(reading.requests) for reading in readings)
        done = sum(reading.index + reading.fraction for reading in readings)
        text = f"Reading {readings[0].requests[readings[0].index].name}"
        if total > 1:
            text += f" ({int(done) + 1} of {total} files)"
        return text, done / total

    def stop(self, owner: str) -> None:
        for reading in self.of(owner):
            reading.stop.set()

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        for reading in self._running:
            reading.stop.set()
        self._ticker.stop()
        self._background.close()
