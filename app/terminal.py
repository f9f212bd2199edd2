"""A command that loads a model, makes one request, and ends. It keeps no cache."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from app.folders import Folders
from app.process import on_termination
from app.settings import Settings, load_settings
from cache.settings import CacheSettings
from engine.chat import STARTER
from engine.client import EngineClient
from engine.commands import Command, Load, Quit
from engine.errors import RefusedError
from engine.events import Event, Failed, Loaded, Progress

_INTERRUPTED = 130


def complain(message: str) -> int:
    print(f"branchline: {message}", file=sys.stderr)
    return 1


def saved_settings(folders: Folders) -> Settings:
    settings, notice = load_settings(folders.settings)
    if notice:
        complain(notice)
    return settings


def load_of(model: str, settings: Settings, folders: Folders) -> Load:
    """Without a model, the one last used in the window. It has the options that it was given there."""
    if not (model := model or settings.model):
        raise RefusedError(f"No model has been chosen yet. Give --model FILE.gguf, or --model {STARTER}.")
    known = settings.known_model(model, folders)
    return Load("load", model, known.options, known.name, remote=known.remote)


class SingleRequest:
    """Shows progress and failures on standard error, and passes every other event on."""

    def __init__(self, folders: Folders, load: Load, request: Command) -> None:
        self._folders = folders
        self._load = load
        self._request = request
        self._host = EngineClient(self._hear)
        self._on_event: Callable[[Event], None] | None = None
        self._exit_code = 0
        self._progress = ""  # on the terminal's last line

    def run(self, on_event: Callable[[Event], None]) -> int:
        """Until `end` is called, or the request fails. Returns the exit code."""
        logging.getLogger().addHandler(logging.NullHandler())  # a failure is one line, with no traceback
        self._on_event = on_event
        on_termination(lambda: self.end(_INTERRUPTED))
        self._host.submit(self._load)
        with TemporaryDirectory() as unused:
            self._host.run(CacheSettings(0, 0, 0, 0, 0), Path(unused), self._folders.models)
        return self._exit_code

    def end(self, exit_code: int = 0) -> None:
        self._exit_code = self._exit_code or exit_code
        self._load.stop.set()
        self._host.submit(Quit())

    def _hear(self, event: Event) -> None:
        self._follow(event)
        if self._on_event:
            self._on_event(event)

    def _follow(self, event: Event) -> None:
        if self._progress:
            print(f"\r{' ' * len(self._progress)}\r", end="", file=sys.stderr, flush=True)
            self._progress = ""
        match event:
            case Progress(label=label, fraction=fraction) if sys.stderr.isatty():
                self._progress = f"{label}: {fraction:.0%}"
                print(self._progress, end="", file=sys.stderr, flush=True)
            case Loaded(note=note):
                if note:
                    complain(note)
                self._host.submit(self._request)
            case Failed(message=message) if not self._exit_code:
                self.end(complain(message) if message else _INTERRUPTED)
