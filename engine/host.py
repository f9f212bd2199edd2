"""Running the engine so that every request gets an end, even if the engine dies."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from cache.settings import CacheSettings
from engine.commands import ClearDisk, Command, Plan, Quit
from engine.events import Benched, Done, Event, Failed, Finished, Loaded, Status
from engine.loading.runtime import missing_runtime_advice
from engine.requests import Request

log = logging.getLogger(__name__)


class EngineHost:
    """One thread calls `run`. Any thread may call `send`, and so may a signal's handler to send Quit."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self.failure = ""  # why the engine died, if it did
        self._emit = emit
        self._inbox: SimpleQueue[Command] = SimpleQueue()
        self._status: Status | None = None
        self._is_quitting = False
        self._lock = threading.Lock()  # guards the two below
        self._open_ids: list[str] = []  # of the requests that have not ended
        self._has_ended = False

    def send(self, command: Command) -> None:
        if isinstance(command, Quit):
            self._is_quitting = True
        elif isinstance(command, Request | ClearDisk) and command.id:
            with self._lock:
                self._open_ids.append(command.id)
                has_ended = self._has_ended
            if has_ended:
                self._fail_open_requests()
        self._inbox.put(command)

    def run(self, settings: CacheSettings, cache_folder: Path, models_folder: Path) -> None:
        """Until Quit."""
        try:
            from engine.engine import Engine  # loads llama.cpp, which a window need not wait for

            Engine(self._inbox, self._pass_on, settings, cache_folder, models_folder).run()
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
        elif isinstance(event, Finished | Failed | Loaded | Benched | Done):
            with self._lock:
                if event.id in self._open_ids:
                    self._open_ids.remove(event.id)
        self._emit(event)

    def _refuse_until_quit(self) -> None:
        if self._status:
            self._emit(replace(self._status, model=None, load_id="", live_ids=frozenset()))
        self._emit(Failed("", self.failure))
        while not self._is_quitting:
            self._fail_open_requests()
            if isinstance(command := self._inbox.get(), Plan):
                self._emit(Failed(command.id, self.failure))

    def _fail_open_requests(self) -> None:
        with self._lock:
            ids = self._open_ids
            self._open_ids = []
        for id in ids:
            self._emit(Failed(id, self.failure))
