"""`branchline ask`: one answer on standard output. It stores no chat, and so no cache."""

import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from app.documents.limits import MAX_TEXT_BYTES
from app.documents.text import read_text
from app.folders import Folders
from app.process import on_termination
from app.settings import load_settings
from cache.settings import CacheSettings
from engine.chat import STARTER, Chat, Turn
from engine.commands import Command, Load, Quit, Reply
from engine.engine import Engine
from engine.errors import RefusedError
from engine.events import Ending, Event, Failed, Finished, Loaded, Progress, Text

_INTERRUPTED = 130


def ask(folders: Folders, text: str, model: str, sampling: dict[str, Any], effort: str = "") -> int:
    settings, notice = load_settings(folders.settings)
    if notice:
        _complain(notice)
    try:
        if text == "-":
            text = read_text("Standard input", sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)).text
    except RefusedError as error:
        return _complain(str(error))
    if not text.strip():
        return _complain("The question is empty.")
    if not (model := model or settings.model):
        return _complain(f"No model has been chosen yet. Give --model FILE.gguf, or --model {STARTER}.")
    defaults = settings.defaults
    turns = (Turn("system", "system", defaults.system_prompt), Turn("question", "user", text))
    chat = Chat("", turns, datetime.now(), defaults.thinking, effort=defaults.effort)
    if effort:
        chat = replace(chat, thinking=effort != "none", effort=effort)
    reply = Reply("reply", chat, replace(defaults.sampling, **sampling))
    known = settings.known_model(model, folders)
    if known.remote:
        print(f"branchline: sending this to {known.remote.host}", file=sys.stderr)
    return _Asker(folders, Load("load", model, known.options, known.name, remote=known.remote), reply).run()


class _Asker:
    def __init__(self, folders: Folders, load: Load, reply: Reply) -> None:
        self._folders, self._load, self._reply = folders, load, reply
        self._inbox: SimpleQueue[Command] = SimpleQueue()
        self._exit_code = 0
        self._progress = ""  # on the terminal's last line

    def run(self) -> int:
        on_termination(lambda: self._end(_INTERRUPTED))
        self._inbox.put(self._load)
        with TemporaryDirectory() as unused:
            Engine(
                self._inbox, self._on_event, CacheSettings(0, 0, 0, 0, 0), Path(unused), self._folders.models
            ).run()
        return self._exit_code

    def _on_event(self, event: Event) -> None:
        if self._progress:
            print(f"\r{' ' * len(self._progress)}\r", end="", file=sys.stderr, flush=True)
            self._progress = ""
        match event:
            case Progress(label=label, fraction=fraction) if sys.stderr.isatty():
                self._progress = f"{label}: {fraction:.0%}"
                print(self._progress, end="", file=sys.stderr, flush=True)
            case Loaded(note=note):
                if note:
                    _complain(note)
                self._inbox.put(self._reply)
            case Text(answer=answer):
                self._write(answer)
            case Finished(stats=stats):
                self._write("\n")
                if stats.ending is Ending.CONTEXT_FULL:
                    _complain("The answer stopped because the context is full.")
                self._end(0)
            case Failed(message=message):
                self._end(_complain(message) if message else _INTERRUPTED)

    def _write(self, text: str) -> None:
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:  # whoever was reading has had enough
            sys.stdout = None
            self._end(0)

    def _end(self, exit_code: int) -> None:
        self._exit_code = self._exit_code or exit_code
        self._load.stop.set()
        self._inbox.put(Quit())


def _complain(message: str) -> int:
    print(f"branchline: {message}", file=sys.stderr)
    return 1
