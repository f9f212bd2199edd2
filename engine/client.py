"""The one way to the engine, for the window, the command line and the endpoint.

Each request has its own stream of events, and each stream gets an end, even if the engine dies.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from cache.settings import CacheSettings
from engine.commands import ClearDisk, Command, Count, Plan, Quit, Request
from engine.errors import FailureKind
from engine.events import End, Event, Failed, Status
from engine.loading.visual_cpp import missing_runtime_advice

if TYPE_CHECKING:
    from engine.observer import Observer

log = logging.getLogger(__name__)

Listener = Callable[[Event], None]


class EngineClient:
    """One thread calls `run`, and listeners are called on that thread.

    Any thread may call `submit`, and so may a signal's handler to submit Quit.
    """

    def __init__(self, broadcast: Listener, observer: "Observer | None" = None) -> None:
        """`broadcast` hears the status, and whatever else belongs to no open request."""
        self.failure = ""  # why the engine died, if it did
        self._broadcast = broadcast
        self._observer = observer
        self._inbox: SimpleQueue[Command] = SimpleQueue()
        self._status: Status | None = None
        self._is_quitting = False
        self._lock = threading.Lock()  # guards the two below
        self._listeners: dict[str, Listener] = {}  # by the id of each request that has not ended
        self._has_ended = False

    def submit(self, command: Command, listener: Listener | None = None) -> None:
        """The listener hears this request's events, up to its end. No two open requests may share an id."""
        if isinstance(command, Quit):
            self._is_quitting = True
        elif isinstance(command, Request | ClearDisk | Count) and command.id:
            with self._lock:
                self._listeners[command.id] = listener or self._broadcast
                has_ended = self._has_ended
            if has_ended:
                self._fail_open_requests()
        self._inbox.put(command)

    def run(self, settings: CacheSettings, cache_folder: Path, models_folder: Path) -> None:
        """Until Quit."""
        try:
            from engine.engine import Engine  # loads llama.cpp, which a window need not wait for

            Engine(self._inbox, self._pass_on, settings, cache_folder, models_folder, self._observer).run()
        except BaseException as error:
            log.exception("The engine died")
            advice = "" if self._status else missing_runtime_advice()  # without a status it never started
            self.failure = f"The engine stopped: {error!r}. {advice or 'Restart Branchline to go on.'}"
            self._refuse_until_quit()
        with self._lock:
            self._has_ended = True
        self._fail_open_requests()

    def _pass_on(self, event: Event) -> None:
        if isinstance(event, Status):
            self._status = event
            self._broadcast(event)
            return
        with self._lock:
            listener = self._listeners.get(event.id, self._broadcast)
            if isinstance(event, End):
                self._listeners.pop(event.id, None)
        listener(event)

    def _refuse_until_quit(self) -> None:
        if self._status:
            self._broadcast(replace(self._status, model=None, load_id="", live_ids=frozenset()))
        self._broadcast(self._failed(""))
        while not self._is_quitting:
            self._fail_open_requests()
            if isinstance(command := self._inbox.get(), Plan):
                self._broadcast(self._failed(command.id))

    def _fail_open_requests(self) -> None:
        with self._lock:
            listeners = self._listeners
            self._listeners = {}
        for id, listener in listeners.items():
            listener(self._failed(id))

    def _failed(self, id: str) -> Failed:
        return Failed(id, self.failure, FailureKind.INTERNAL)
