"""The local endpoint, as the settings want it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from app.control.models import Models
from app.control.notices import Notices
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.folders import Folders
from app.settings import EndpointSettings
from engine.events import Event

if TYPE_CHECKING:
    from app.api.server import Server


class Endpoint(QObject):
    changed = Signal()
    pins_changed = Signal()

    def __init__(
        self, folders: Folders, worker: Worker, models: Models, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__()
        self._folders, self._worker, self._models = folders, worker, models
        self._preferences, self._notices = preferences, notices
        self.server: Server | None = None
        self.problem = ""
        worker.told.connect(self._relay, Qt.ConnectionType.DirectConnection)  # not via the window's thread

    def configure(self, settings: EndpointSettings) -> None:
        self.close()
        self._preferences.change(endpoint=settings)
        self.problem = ""
        if settings.enabled:
            from app.api.server import Server

            try:
                database, send = self._folders.database, self._worker.send
                self.server = Server(settings.port, settings.api_key, database, send, self.pins_changed.emit)
                self.server.tell(self._models.status)
            except OSError as error:
                self.problem = f"The local endpoint is not running. {error}"
                self._notices.error(self.problem)
        self.changed.emit()

    def close(self) -> None:
        server, self.server = self.server, None
        if server:
            server.close()

    def _relay(self, event: Event) -> None:
        if server := self.server:
            server.tell(event)
