"""Starting and ending the window's process."""

import gc
import logging
import signal
import socket
import sys
import threading
from importlib import import_module
from types import TracebackType

from PySide6.QtCore import QSocketNotifier, QTimer
from PySide6.QtWidgets import QApplication

from app.control.workspace import Workspace
from app.folders import Folders
from app.instance import Instance
from app.logs import start_logging
from app.store.errors import StoreError
from app.ui.dialogs.simple import tell_fatal
from app.ui.window import Window

log = logging.getLogger(__name__)


def run_window(folders: Folders, model: str, cache_flags: dict[str, int]) -> int:
    application = QApplication(["Branchline"])
    instance = Instance(folders.data)
    if not instance.claim():
        print("Branchline is already open, or serving, with this data folder.", file=sys.stderr)
        return 0
    start_logging(folders)
    try:
        workspace = Workspace(folders, cache_flags)
    except StoreError as error:
        log.error("%s", error)
        tell_fatal(str(error))
        return 1

    def on_error(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        log.error("Unexpected error", exc_info=error)
        workspace.notices.error(f"Something went wrong: {error}. The details are in {folders.log}.")

    sys.excepthook = on_error
    window = Window(workspace)
    instance.summoned.connect(window.come_forward)
    window.show()
    QTimer.singleShot(0, lambda: workspace.start(model))
    QTimer.singleShot(500, warm_up)
    # Python runs a signal's handler only when it next has control. The socket gives it that.
    wake, woken = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno())
    notifier = QSocketNotifier(woken.fileno(), QSocketNotifier.Type.Read)
    notifier.activated.connect(lambda: woken.recv(1))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: application.exit())
    application.exec()
    window.close()
    workspace.close()
    instance.release()
    return 0


def warm_up() -> None:
    """Take two long stalls out of the middle of a reply: slow imports, and collecting over all they made."""

    def work() -> None:
        for module in ("ziamath", "pygments.lexers.python"):
            import_module(module)
        gc.freeze()

    threading.Thread(target=work, name="warm-up").start()
