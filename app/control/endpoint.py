"""The local endpoint, as the settings want it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from app.control.models import Models
from app.control.notices import Notices
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.folders import Folders
from app.settings import EndpointSettings
from engine.events import Event, Status

if TYPE_CHECKING:
    from app.api.server import Server


class Endpoint(QObject):
    changed = Signal()
    pins_changed = Signal()

    def __init__(
        self, folders: Folders, worker: Worker, models: Models, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__()
        self._folders = folders
        self._client = worker.client
        self._models = models
        self._preferences = preferences
        self._notices = notices
        self.server: Server | None = None
        self.problem = ""
        # This runs on the engine's thread, so the server has a reply's figures before it hears of its end.
        worker.broadcast.connect(self._pass_on_status, Qt.ConnectionType.DirectConnection)

    def configure(self, settings: EndpointSettings) -> None:
        self.close()
        self._preferences.change(endpoint=settings)
        self.problem = ""
        if settings.enabled:
            from app.api.server import Server

            try:
                self.server = Server(
                    settings.port,
                    settings.api_key,
                    self._folders.database,
                    self._client,
                    self.pins_changed.emit,
                )
                self.server.set_status(self._models.status)
            except OSError as error:
                self.problem = f"The local endpoint is not running. {error}"
                self._notices.error(self.problem)
        self.changed.emit()

    def close(self) -> None:
        server = self.server
        self.server = None
        if server:
            server.close()

    def _pass_on_status(self, event: Event) -> None:
        server = self.server  # the window's thread may clear it at any moment
        if server and isinstance(event, Status):
            server.set_status(event)
