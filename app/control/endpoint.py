"""The local endpoint, as the settings want it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from app.api.history import History
from app.api.host import Host
from app.api.setups import Connection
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
    history_changed = Signal()
    model_changed = Signal()

    def __init__(
        self, folders: Folders, worker: Worker, models: Models, preferences: Preferences, notices: Notices
    ) -> None:
        super().__init__()
        self._status = models.status
        self._models = models
        self.history = History(self.history_changed.emit)
        self._host = Host(
            worker.client,
            folders.database,
            status=lambda: self._status,
            speculates=lambda: preferences.now.speculates,
            on_pins_changed=self.pins_changed.emit,
            history=self.history,
        )
        self._preferences = preferences
        self._notices = notices
        self.server: Server | None = None
        self.problem = ""
        # This runs on the engine's thread, so the server has a reply's figures before it hears of its end.
        worker.broadcast.connect(self._note_status, Qt.ConnectionType.DirectConnection)
        models.changed.connect(self.model_changed)

    @property
    def connection(self) -> Connection | None:
        """What a client has to know. None unless the endpoint is on, and has a model to serve."""
        model = self._models.info
        if self.server is None or model is None or model.is_remote:
            return None
        key = self._preferences.now.endpoint.api_key
        return Connection(self.server.url, key, model.name, model.context_tokens)

    def configure(self, settings: EndpointSettings) -> None:
        self.close()
        before = self._preferences.now.endpoint
        if (settings.origins, settings.hosts) != (before.origins, before.hosts):
            self.history.refusal = ""
        self._preferences.change(endpoint=settings)
        self.problem = ""
        if settings.enabled:
            from app.api.server import Server

            try:
                self.server = Server(settings, self._host)
            except OSError as error:
                self.problem = f"The local endpoint is not running. {error}"
                self._notices.error(self.problem)
        self.changed.emit()

    def close(self) -> None:
        if self.server:
            self.server.close()
            self.server = None

    def _note_status(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status = event
