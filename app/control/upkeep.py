"""Looking after the database in the background: scrubbing out what was deleted, and a backup a day."""

import logging
from contextlib import closing
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, QTimer

from app.control.background import Background
from app.control.notices import Notices
from app.store import backups
from app.store.library import Library
from app.store.scrub import scrub

log = logging.getLogger(__name__)

FIRST_MILLISECONDS = 10_000  # the model loads first
LATER_MILLISECONDS = 3_600_000


class Upkeep(QObject):
    def __init__(self, database: Path, notices: Notices) -> None:
        super().__init__()
        self._database, self._notices = database, notices
        self._background, self._closing = Background(self), Event()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.run)
        self._timer.start(FIRST_MILLISECONDS)
        notices.deletion_confirmed.connect(self.run)

    def run(self) -> None:
        self._timer.start(LATER_MILLISECONDS)
        self._background.run(self._work, bool, self._notices.error)

    def close(self, may_write: bool) -> None:
        """A backup can wait for the next start. A scrub cannot."""
        self._timer.stop()
        self._closing.set()
        self._background.close()
        if may_write:
            try:
                with closing(Library(self._database)) as library:
                    scrub(library.db.conn, may_block=True)
            except Exception:
                log.exception("The scrub is left for the next start")

    def _work(self) -> None:
        with closing(Library(self._database)) as library:
            connection = library.db.conn
            connection.set_progress_handler(self._closing.is_set, 100_000)
            scrub(connection, may_block=False)
            if backups.is_due(self._database):
                backups.back_up(connection, self._database)
