"""Indexing the open chat's searched files in the background, and getting the embedding model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, Signal

from app.control.background import Background
from app.control.notices import Notice, Notices
from app.passages.library import Library
from app.store.records import Attachment
from engine.sources.encoder import DOWNLOAD_MEGABYTES, fetch_encoder

DOWNLOAD_LABEL = f"Search by meaning too ({DOWNLOAD_MEGABYTES} MB download)"

_PAUSE_SECONDS = 0.1


class Indexing(QObject):
    progressed = Signal()

    def __init__(self, models_folder: Path, is_replying: Callable[[], bool], notices: Notices) -> None:
        super().__init__()
        self.library = Library(models_folder)
        self._folder = models_folder
        self._is_replying = is_replying
        self._notices = notices
        self._indexer = Background(self)
        self._transfer = Background(self)
        self._stop = Event()
        self._files: Sequence[Attachment] = ()  # the work on any others ends
        self._is_downloading = False
        self._told_problem = ""
        self.progress = ""  # in words; empty while nothing takes long

    @property
    def can_download(self) -> bool:
        return not self._is_downloading and not self.library.has_encoder

    def prepare(self, files: Sequence[Attachment]) -> None:
        if files != self._files:
            self._start(files)

    def download(self) -> None:
        """The embedding model is used from then on."""

        def proceed(fraction: float) -> bool:
            self._report(f"Downloading the embedding model: {fraction:.0%}")
            return not self._stop.is_set()

        if self.can_download:
            self._is_downloading = True
            work = partial(fetch_encoder, self._folder, proceed)
            self._transfer.run(work, lambda _: self._on_arrival(), self._on_failed_download)

    def close(self) -> None:
        self._stop.set()
        self._indexer.close()
        self._transfer.close()

    def _start(self, files: Sequence[Attachment]) -> None:
        self._files = files
        if files:
            self._indexer.run(partial(self._index, files), lambda _: self._report(""), self._on_problem)

    def _index(self, files: Sequence[Attachment]) -> None:
        """Runs off the window's thread. It leaves the cores to a reply while one is being written."""

        def is_wanted() -> bool:
            return files is self._files and not self._stop.is_set()

        def proceed(fraction: float) -> bool:
            self._report(f"Indexing by meaning: {fraction:.0%}")
            while self._is_replying() and is_wanted():
                self._stop.wait(_PAUSE_SECONDS)
            return is_wanted()

        if is_wanted():
            self.library.embed(files, proceed)

    def _report(self, progress: str) -> None:
        if progress != self.progress:
            self.progress = progress
            self.progressed.emit()

    def _on_problem(self, problem: str) -> None:
        self._report("")
        if problem != self._told_problem:
            self._told_problem = problem
            self._notices.error(problem)

    def _on_arrival(self) -> None:
        self._is_downloading = False
        self._report("")
        self._notices.show(Notice("Long documents are now searched by meaning too.", is_error=False))
        self._start(list(self._files))

    def _on_failed_download(self, problem: str) -> None:
        self._is_downloading = False
        self._report("")
        if problem:
            self._notices.show(Notice(problem, "Try again", self.download))
