"""Looking after the database in the background: erasing what was deleted, and a backup a day."""

import logging
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, QTimer

from app.control.background import Background
from app.control.notices import Notices
from app.store import backups, erasures
from app.store.erasing import STEPS_BETWEEN_STOP_CHECKS, erase_deleted
from app.store.store import Store

log = logging.getLogger(__name__)

FIRST_MILLISECONDS = 10_000  # the model loads first
LATER_MILLISECONDS = 3_600_000


class Upkeep(QObject):
    def __init__(self, database: Path, store: Store, notices: Notices) -> None:
        super().__init__()
        self._database = database
        self._notices = notices
        self._store = store
        self._background = Background(self)
        self._closing = Event()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.run)
        self._timer.start(FIRST_MILLISECONDS)
        notices.deletion_confirmed.connect(self.run)

    def run(self) -> None:
        self._timer.start(LATER_MILLISECONDS)
        pending = erasures.left_in_copies(self._store.db.conn, spared=self._notices.undoable_ids)
        self._background.run(partial(self._work, pending), bool, self._notices.error)

    def close(self, may_write: bool, is_cache_erased: bool) -> None:
        """A backup can wait for the next start. Erasing cannot."""
        self._timer.stop()
        self._closing.set()
        self._background.close()
        if may_write:
            try:
                with closing(Store(self._database)) as store:
                    if is_cache_erased:
                        erasures.mark_gone_from_cache(store.db.conn)
                    erase_deleted(store, self._database, may_block=True)
            except Exception:
                log.exception("Erasing is left for the next start")

    def _work(self, pending: list[erasures.Erasure]) -> None:
        with closing(Store(self._database)) as store:
            connection = store.db.conn
            connection.set_progress_handler(self._closing.is_set, STEPS_BETWEEN_STOP_CHECKS)
            erase_deleted(
                store, self._database, may_block=False, pending=pending, is_stopped=self._closing.is_set
            )
            if backups.is_due(self._database):
                backups.back_up(connection, self._database)
