"""`branchline` without a command: starting and ending the window's process."""

import gc
import logging
import signal
import socket
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from PySide6.QtCore import QSocketNotifier, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from app.control.notices import Notice
from app.control.workspace import Workspace
from app.folders import Folders
from app.instance import Instance
from app.logs import start_logging
from app.process import on_termination, watching_for_crashes
from app.store.errors import DamagedError, StoreError, in_words
from app.ui.dialogs.startup import offer_recovery, tell_fatal
from app.ui.theme import RESOURCES
from app.ui.window import Window

log = logging.getLogger(__name__)


def run_window(folders: Folders, model: str, cache_flags: dict[str, int]) -> int:
    application = QApplication(["Branchline"])
    application.setDesktopFileName("branchline")
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "branchline.svg")))
    try:
        with closing(Instance(folders.data)) as instance:
            if not instance.claim():
                print("Branchline is already open, or serving, with this data folder.", file=sys.stderr)
                return 0
            start_logging(folders)
            with watching_for_crashes(folders.crash) as crash, _quitting_on_signals():
                return _run(instance, folders, model, cache_flags, crash)
    except (OSError, StoreError) as error:
        print(f"branchline: {error}", file=sys.stderr)
        tell_fatal(str(error))
        return 1


def _run(instance: Instance, folders: Folders, model: str, cache_flags: dict[str, int], crash: str) -> int:
    """Damage to the database closes the window, which opens again after a recovery."""
    recovery = ""
    while True:
        try:
            with closing(Workspace(folders, cache_flags)) as workspace:
                if recovery:
                    workspace.notices.show(Notice(recovery, is_error=False))
                _show(workspace, instance, model, crash)
            return 0
        except (sqlite3.Error, StoreError) as error:
            explained = in_words(error)
            log.error("%s", explained)
            if not isinstance(explained, DamagedError):
                raise explained from error
        recovery = offer_recovery(folders.database, explained)
        if not recovery:
            return 1


def _show(workspace: Workspace, instance: Instance, model: str, crash: str) -> None:
    report = workspace.faults.occurred.emit
    sys.excepthook = lambda _, error, __: report(error)
    threading.excepthook = lambda given: report(given.exc_value)
    try:
        window = Window(workspace)
        instance.summoned.connect(window.come_forward)
        window.show()
        QTimer.singleShot(0, lambda: workspace.start(model, crash))
        QTimer.singleShot(500, warm_up)
        if workspace.damage is None:
            on_damage = workspace.faults.found_damage.connect(lambda: QApplication.exit())
            QApplication.exec()
            workspace.faults.found_damage.disconnect(on_damage)
        window.close()
        window.hide()
        window.deleteLater()
    finally:
        sys.excepthook = sys.__excepthook__
        threading.excepthook = threading.__excepthook__
    if workspace.damage:
        raise workspace.damage


@contextmanager
def _quitting_on_signals() -> Iterator[None]:
    """Python cannot run a signal's handler while Qt waits for events, so a socket ends that wait."""
    wake, woken = socket.socketpair()
    with wake, woken:
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno())
        notifier = QSocketNotifier(woken.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: woken.recv(1))
        on_termination(QApplication.exit)
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)


def warm_up() -> None:
    """Keep the garbage collector from scanning what the imports made, which would stall a reply."""
    gc.freeze()
