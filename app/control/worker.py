"""The thread that runs the engine."""

from queue import SimpleQueue

from PySide6.QtCore import QThread, Signal

from app.folders import Folders
from cache.settings import CacheSettings
from engine.commands import Command, Quit
from engine.events import Failed


class Worker(QThread):
    """Commands go in through a queue, since a slot could not run while the engine is busy."""

    told = Signal(object)  # an engine event

    def __init__(self, folders: Folders, settings: CacheSettings) -> None:
        super().__init__()
        self._folders, self._settings = folders, settings
        self._inbox: SimpleQueue[Command] = SimpleQueue()

    def send(self, command: Command) -> None:
        self._inbox.put(command)

    def finish(self) -> None:
        """Returns once the cache is on disk."""
        self.send(Quit())
        self.wait()

    def run(self) -> None:
        try:
            from engine.engine import Engine  # loads llama.cpp, which the window need not wait for

            Engine(
                self._inbox, self.told.emit, self._settings, self._folders.cache, self._folders.models
            ).run()
        except Exception as error:
            self.told.emit(Failed("", f"The engine stopped: {error}. Restart Branchline to go on."))
            raise
