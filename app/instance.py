"""One window for a data folder. A second launch raises the first."""

from hashlib import sha256
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

_PATIENCE_MILLISECONDS = 120_000


def lock_folder(folder: Path) -> QLockFile | None:
    """None if another process has it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = QLockFile(str(folder / "branchline.lock"))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    if lock.tryLock(0):
        return lock
    if lock.error() != QLockFile.LockError.LockFailedError:
        raise PermissionError(f"Could not write to {folder}. Is the disk full, or the folder read-only?")
    return None


class Instance(QObject):
    summoned = Signal()

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._name = f"branchline-{sha256(bytes(folder)).hexdigest()[:16]}"
        self._folder = folder
        self._lock: QLockFile | None = None
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._on_connection)

    def claim(self) -> bool:
        """False if another process has the folder, in which case it has been asked to show itself."""
        lock = lock_folder(self._folder)
        if lock is None:
            socket = QLocalSocket()
            socket.connectToServer(self._name)
            # The other process hangs up at once, unless it is quitting. Then it does so when it has ended.
            if socket.waitForConnected(1000):
                socket.waitForDisconnected(_PATIENCE_MILLISECONDS)
            lock = lock_folder(self._folder)
        if lock:
            self._lock = lock
            QLocalServer.removeServer(self._name)
            self._server.listen(self._name)
        return lock is not None

    def close(self) -> None:
        if self._lock:
            self._lock.unlock()
        self._server.close()

    def _on_connection(self) -> None:
        self._server.nextPendingConnection().deleteLater()
        self.summoned.emit()
