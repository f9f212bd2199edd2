"""`branchline ask`: one answer on standard output. It stores no chat, and so no cache."""

import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from app.commands.terminal import SingleRequest, complain, load_of, saved_settings
from app.documents.limits import MAX_TEXT_BYTES
from app.documents.text import read_text
from app.folders import Folders
from engine.calls.schemas import load_schema
from engine.chat import Chat
from engine.commands import Generate
from engine.errors import RefusedError
from engine.events import Delta, Ending, Event, Finished
from engine.messages import Message


def ask(
    folders: Folders,
    text: str,
    model: str,
    sampling: dict[str, Any],
    effort: str = "",
    schema_file: Path | None = None,
) -> int:
    settings = saved_settings(folders)
    if text == "-":
        text = read_text("Standard input", sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)).text
    if not text.strip():
        raise RefusedError("The question is empty.")
    schema = _read_schema(schema_file) if schema_file else ""
    load = load_of(model, settings, folders, allows_remote=True)
    if load.remote:
        complain(f"sending this to {load.remote.host}")
    defaults = settings.defaults
    messages = (Message.of("system", "system", defaults.system_prompt), Message.of("question", "user", text))
    chat = Chat("", messages, datetime.now(), defaults.thinking, effort=defaults.effort)
    if effort:
        chat = replace(chat, thinking=effort != "none", effort=effort)
    reply = Generate(
        "reply",
        chat,
        replace(defaults.sampling, **sampling),
        schema=schema,
        stop_strings=() if schema else defaults.sampling.stop_strings,
        load_id=load.id,
        speculates=settings.speculates,
    )
    request = SingleRequest(folders, load, reply)

    def write(text: str) -> None:
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
            sys.stdout = None
            request.end()

    def on_event(event: Event) -> None:
        if isinstance(event, Delta):
            write(event.answer)
        elif isinstance(event, Finished):
            write("\n")
            is_incomplete = bool(schema) and event.stats.ending in (Ending.CONTEXT_FULL, Ending.MAX_TOKENS)
            if event.stats.ending is Ending.CONTEXT_FULL:
                complain("The answer stopped because the context is full.")
            elif is_incomplete:
                complain("The answer reached its limit of tokens before its JSON had ended.")
            request.end(1 if is_incomplete else 0)

    return request.run(on_event)


def _read_schema(path: Path) -> str:
    """It is checked now, so that a mistake need not wait for the model to load."""
    with path.open("rb") as file:
        schema = read_text(path.name, file.read(MAX_TEXT_BYTES + 1)).text
    load_schema(schema, path.name)
    return schema
