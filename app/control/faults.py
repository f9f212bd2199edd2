"""What nobody expected: it is logged and shown, and what could not be saved is tried again."""

import logging
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.control.notices import Notice, Notices
from app.store.errors import DamagedError, StoreError, in_words

log = logging.getLogger(__name__)

RETRY_MILLISECONDS = 3000


class Faults(QObject):
    occurred = Signal(object)  # an exception; may be emitted on any thread
    found_damage = Signal(object)  # a DamagedError

    def __init__(self, notices: Notices, log_path: Path, save_all: Callable[[], bool]) -> None:
        super().__init__()
        self._notices = notices
        self._log_path = log_path
        self._save_all = save_all
        self._unsaved = Notice("")
        self._retry = QTimer(self, interval=RETRY_MILLISECONDS)
        self._retry.timeout.connect(self._try_again)
        self.occurred.connect(self._report)

    def on_unsaved(self, error: Exception) -> None:
        problem = in_words(error)
        if isinstance(problem, DamagedError):
            self.found_damage.emit(problem)
        elif not self._retry.isActive():
            log.warning("%s", problem)
            self.show_until_saved(Notice(f"{problem} Your changes wait in memory until they can be saved."))

    def show_until_saved(self, notice: Notice) -> None:
        self._unsaved = notice
        self._notices.show(notice)
        self._retry.start()

    def close(self) -> None:
        self._retry.stop()

    def _try_again(self) -> None:
        if self._save_all():
            self._retry.stop()
            self._notices.withdraw(self._unsaved)

    def _report(self, error: BaseException) -> None:
        log.error("Unexpected error", exc_info=error)
        problem = in_words(error)
        if isinstance(problem, DamagedError):
            self.found_damage.emit(problem)
        elif isinstance(problem, StoreError):
            self._notices.error(str(problem))
        else:
            self._notices.error(f"Something went wrong: {error!r}. The details are in {self._log_path}.")
