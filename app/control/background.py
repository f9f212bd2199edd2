"""Slow work that is not the engine's, off the window's thread."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, QThreadPool, Signal

from engine.errors import EngineError

Result = TypeVar("Result")


class Background(QObject):
    """One job at a time, unless told otherwise. What it leads to is called on the window's thread."""

    _finished = Signal(object)

    def __init__(self, parent: QObject, max_jobs: int = 1) -> None:
        super().__init__(parent)
        self._pool = QThreadPool(self, maxThreadCount=max_jobs)
        self._finished.connect(self._call)

    def run(
        self, work: Callable[[], Result], then: Callable[[Result], object], otherwise: Callable[[str], object]
    ) -> None:
        def job() -> None:
            try:
                result = work()
                self._finished.emit(lambda: then(result))
            except Exception as error:
                self._finished.emit(partial(_fail, error, otherwise))

        self._pool.start(job)

    def close(self) -> None:
        self._finished.disconnect()
        self._pool.clear()
        self._pool.waitForDone()

    def _call(self, outcome: Callable[[], object]) -> None:
        outcome()


def _fail(error: Exception, otherwise: Callable[[str], object]) -> None:
    """An unexpected error is then raised, to be logged and explained like that of any slot."""
    otherwise(str(error))
    if not isinstance(error, EngineError):
        raise error
