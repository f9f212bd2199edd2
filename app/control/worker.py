"""The thread that runs the engine."""

from functools import partial

from PySide6.QtCore import Qt, QThread, Signal

from app.folders import Folders
from cache.settings import CacheSettings
from engine.client import EngineClient, Listener
from engine.commands import Command, Quit
from engine.events import Event


class Worker(QThread):
    """Brings the engine's events to the window's thread, all in the order in which the engine sent them."""

    broadcast = Signal(object)  # the status, or an event that belongs to no open request
    _streamed = Signal(object, object)  # a request's listener, and an event for it

    def __init__(self, folders: Folders, settings: CacheSettings) -> None:
        super().__init__()
        self._folders = folders
        self._settings = settings
        self.client = EngineClient(self.broadcast.emit)  # for those who listen on the engine's thread
        self._streamed.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self.told = self.broadcast  # TEMPORARY: use `broadcast`
        self.send = self.submit  # TEMPORARY: use `submit`

    def submit(self, command: Command, listener: Listener | None = None) -> None:
        """The listener hears this request's events up to its end, and never before `submit` has returned."""
        self.client.submit(command, partial(self._streamed.emit, listener) if listener else None)

    def finish(self) -> None:
        """Returns once the cache is on disk."""
        self.submit(Quit())
        self.wait()

    def run(self) -> None:
        self.client.run(self._settings, self._folders.cache, self._folders.models)

    def _deliver(self, listener: Listener, event: Event) -> None:
        listener(event)
