"""The thread that runs the engine."""

from PySide6.QtCore import QThread, Signal

from app.folders import Folders
from cache.settings import CacheSettings
from engine.client import EngineClient
from engine.commands import Command, Quit


class Worker(QThread):
    """Commands go in through a queue, since a slot could not run while the engine is busy."""

    told = Signal(object)  # an engine event

    def __init__(self, folders: Folders, settings: CacheSettings) -> None:
        super().__init__()
        self._folders, self._settings = folders, settings
        self._host = EngineClient(self.told.emit)

    def send(self, command: Command) -> None:
        self._host.submit(command)

    def finish(self) -> None:
        """Returns once the cache is on disk."""
        self.send(Quit())
        self.wait()

    def run(self) -> None:
        self._host.run(self._settings, self._folders.cache, self._folders.models)
