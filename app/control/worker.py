"""The thread that runs the engine."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QThread, Signal

from app.control.preferences import Preferences
from app.folders import Folders
from engine.client import EngineClient, Listener
from engine.commands import ClearDisk, Command, Count, Generate, Quit, Request
from engine.events import End, Event, Finished, ReplyStats, Status

if TYPE_CHECKING:
    from engine.observer import Observer


def stopper(request: Request) -> Callable[[], None]:
    """A slot that stops the request, and keeps it alive.

    Qt would hold `request.stop.set` weakly. The engine's thread would then free it, and disconnect the
    signal there, which can deadlock. See `garbage`.
    """
    return lambda: request.stop.set()


class _CountingClient(EngineClient):
    """Reports the end of every reply, since the panel's figures cover the endpoint's with the window's."""

    def __init__(
        self, broadcast: Listener, on_finished: Callable[[ReplyStats], None], observer: "Observer | None"
    ) -> None:
        super().__init__(broadcast, observer)
        self._on_finished = on_finished

    def submit(self, command: Command, listener: Listener | None = None) -> None:
        if isinstance(command, Generate) and listener:
            listener = partial(self._count, listener)
        super().submit(command, listener)

    def _count(self, listener: Listener, event: Event) -> None:
        if isinstance(event, Finished):
            self._on_finished(event.stats)
        listener(event)


class Worker(QThread):
    """Brings the engine's events to the window's thread, all in the order in which the engine sent them."""

    broadcast = Signal(object)  # the status, or an event that belongs to no open request
    reply_finished = Signal(object)  # the ReplyStats of any reply
    _streamed = Signal(object)  # an event of a request that has a listener

    def __init__(
        self, folders: Folders, preferences: Preferences, observer: "Observer | None" = None
    ) -> None:
        super().__init__()
        self._folders = folders
        self._cache_settings = preferences.cache  # later ones arrive as commands
        # The endpoint submits to the client itself, and so listens on the engine's thread.
        self.client: EngineClient = _CountingClient(self.broadcast.emit, self.reply_finished.emit, observer)
        # A listener may keep a widget alive, and only the window's thread may let go of one.
        self._listeners: dict[str, Listener] = {}  # by the id of each request
        self._streamed.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(self, command: Command, listener: Listener | None = None) -> None:
        """The listener hears this request's events up to its end, and never before `submit` has returned."""
        if listener is None:
            self.client.submit(command)
            return
        assert isinstance(command, Request | ClearDisk | Count) and command.id
        self._listeners[command.id] = listener
        self.client.submit(command, self._streamed.emit)

    def finish(self) -> None:
        """Returns once the cache is on disk."""
        self.submit(Quit())
        self.wait()

    def run(self) -> None:
        self.client.run(self._cache_settings, self._folders.cache, self._folders.models)

    def _deliver(self, event: Event) -> None:
        assert not isinstance(event, Status)
        listener = self._listeners.get(event.id)
        if isinstance(event, End):
            self._listeners.pop(event.id, None)
        if listener:
            listener(event)
