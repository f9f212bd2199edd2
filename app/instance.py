"""One window for a data folder. A second launch raises the first."""

from hashlib import sha256
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket


def lock_folder(folder: Path) -> QLockFile | None:
    """None if another process has it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = QLockFile(str(folder / "branchline.lock"))
    lock.setStaleLockTime(0)  # stale only when its process is gone
    if lock.tryLock(0):
        return lock
    if lock.error() != QLockFile.LockError.LockFailedError:
        raise PermissionError(f"Could not write to {folder}.")
    return None


class Instance(QObject):
    summoned = Signal()

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._name = f"branchline-{sha256(bytes(folder)).hexdigest()[:16]}"
        self._lock = lock_folder(folder)
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._on_connection)

    def claim(self) -> bool:
        """False if another process has the folder, in which case it has been asked to show itself."""
        if self._lock:
            QLocalServer.removeServer(self._name)
            self._server.listen(self._name)
            return True
        socket = QLocalSocket()
        socket.connectToServer(self._name)
        socket.waitForConnected(1000)
        return False

    def release(self) -> None:
        self._server.close()
        if self._lock:
            self._lock.unlock()

    def _on_connection(self) -> None:
        self._server.nextPendingConnection().deleteLater()
        self.summoned.emit()
