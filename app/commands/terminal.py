"""What the commands that run a model in a terminal share."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from app.folders import Folders
from app.process import INTERRUPTED, on_termination
from app.settings import Settings, load_settings
from cache.settings import CacheSettings
from engine.chat import STARTER
from engine.client import EngineClient, Listener
from engine.commands import Count, Load, Quit, Request
from engine.errors import RefusedError
from engine.events import Event, Failed, Loaded, ModelInfo, Progress, Status


def complain(message: str) -> None:
    print(f"branchline: {message}", file=sys.stderr)


def saved_settings(folders: Folders) -> Settings:
    settings, notice = load_settings(folders.settings)
    if notice:
        complain(notice)
    return settings


def load_of(model: str, settings: Settings, folders: Folders, allows_remote: bool) -> Load:
    """The model defaults to the one last used in the window, and has the options that it was given there."""
    model = model or settings.model
    if not model:
        raise RefusedError(f"No model has been chosen yet. Give --model FILE.gguf, or --model {STARTER}.")
    known = settings.known_model(model, folders)
    if known.remote and not allows_remote:
        raise RefusedError("The model last used is a remote one. Give --model FILE.gguf.")
    return Load("load", model, known.options, known.name, remote=known.remote)


class SingleRequest:
    """Loads a model, has it do one thing and ends, with no cache. Progress and failures go to stderr."""

    def __init__(self, folders: Folders, load: Load) -> None:
        self._folders = folders
        self._load = load
        self.model: ModelInfo | None = None
        self._client = EngineClient(self._show)
        self._exit_code = 0
        self._progress = ""  # the text on the terminal's last line

    def run(self, begin: Callable[[], None]) -> int:
        """`begin` is called once the model is loaded. Returns the exit code after `end` or a failure."""

        def on_load_event(event: Event) -> None:
            self._show(event)
            if isinstance(event, Loaded):
                begin()

        logging.getLogger().addHandler(logging.NullHandler())  # a failure is one line, with no traceback
        on_termination(lambda: self.end(INTERRUPTED))
        self._client.submit(self._load, on_load_event)
        with TemporaryDirectory() as unused:
            self._client.run(CacheSettings(0, 0, 0, 0, 0), Path(unused), self._folders.models)
        return self._exit_code

    def submit(self, request: Request | Count, listener: Listener) -> None:
        def on_event(event: Event) -> None:
            self._show(event)
            listener(event)

        self._client.submit(request, on_event)

    def proceed(self, label: str, fraction: float) -> bool:
        """Show the progress of work that is not the engine's. False once the command is to end."""
        self._show(Progress("", label, fraction))
        return not self._load.stop.is_set()

    def end(self, exit_code: int = 0) -> None:
        """The first failure decides the exit code."""
        self._exit_code = self._exit_code or exit_code
        self._load.stop.set()
        self._client.submit(Quit())

    def _show(self, event: Event) -> None:
        if isinstance(event, Status):
            self.model = event.model
        if self._progress:
            print(f"\r{' ' * len(self._progress)}\r", end="", file=sys.stderr, flush=True)
            self._progress = ""
        match event:
            case Progress(label=label, fraction=fraction) if sys.stderr.isatty():
                self._progress = f"{label}: {fraction:.0%}"
                print(self._progress, end="", file=sys.stderr, flush=True)
            case Loaded(note=note) if note:
                complain(note)
            case Failed(message="") if not self._exit_code:
                self.end(INTERRUPTED)
            case Failed(message=message) if not self._exit_code:
                complain(message)
                self.end(1)
