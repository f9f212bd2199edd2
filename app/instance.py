"""One window for a data folder. A second launch raises the first."""

from hashlib import sha256
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket


class Instance(QObject):
    summoned = Signal()

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._name = f"branchline-{sha256(bytes(folder)).hexdigest()[:16]}"
        self._lock = QLockFile(str(folder / "branchline.lock"))
        self._lock.setStaleLockTime(0)  # stale only when its process is gone
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._on_connection)

    def claim(self) -> bool:
        """False if another process has the folder, in which case it has been asked to show itself."""
        if self._lock.tryLock(0):
            QLocalServer.removeServer(self._name)
            self._server.listen(self._name)
            return True
        if self._lock.error() != QLockFile.LockError.LockFailedError:
            raise PermissionError(f"Could not write to {Path(self._lock.fileName()).parent}")
        socket = QLocalSocket()
        socket.connectToServer(self._name)
        socket.waitForConnected(1000)
        return False

    def release(self) -> None:
        self._server.close()
        self._lock.unlock()

    def _on_connection(self) -> None:
        self._server.nextPendingConnection().deleteLater()
        self.summoned.emit()
