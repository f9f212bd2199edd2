"""Deleting cached state whose messages are gone. A crash can come between deleting the one and the other."""

from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

from app.control.worker import Worker
from app.store.store import Store
from cache.report import CacheReport
from engine.commands import Forget

_PAUSE_MILLISECONDS = 250


class Reconciler(QObject):
    """It goes through the disk cache a page at a time, so that a large one does not hold up the start."""

    def __init__(self, store: Store, worker: Worker) -> None:
        super().__init__()
        self._store = store
        self._worker = worker
        self._pages: Iterator[set[str]] = iter(())
        self._timer = QTimer(self, interval=_PAUSE_MILLISECONDS)
        self._timer.timeout.connect(self._check_page)

    def start(self, cache: CacheReport) -> None:
        if cache.contents:
            self._pages = cache.contents.ids_on_disk()
            self._timer.start()
            self._check_page()

    def stop(self) -> None:
        self._timer.stop()

    def _check_page(self) -> None:
        if (ids := next(self._pages, None)) is None:
            self.stop()
        elif unknown := self._store.unknown(ids):
            self._worker.submit(Forget(frozenset(unknown)))
