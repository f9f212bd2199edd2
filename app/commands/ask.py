"""`branchline ask`: one answer on standard output. It stores no chat, and so no cache."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from app.commands.answering import Answering
from app.commands.attaching import read_attachments
from app.commands.terminal import SingleRequest, complain, load_of, saved_settings
from app.documents.limits import MAX_TEXT_BYTES
from app.documents.text import read_text
from app.folders import Folders
from app.passages.library import Library
from app.process import INTERRUPTED
from app.store.records import Message
from engine.calls.schemas import load_schema
from engine.chat import Chat
from engine.commands import Generate
from engine.errors import RefusedError


def ask(
    folders: Folders,
    text: str,
    model: str,
    sampling: dict[str, Any],
    effort: str = "",
    schema_file: Path | None = None,
    paths: Sequence[Path] = (),
) -> int:
    settings = saved_settings(folders)
    if text == "-":
        text = read_text("Standard input", sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)).text
    if not text.strip():
        raise RefusedError("The question is empty.")
    schema = _read_schema(schema_file) if schema_file else ""
    load = load_of(model, settings, folders, allows_remote=True)
    try:
        files = read_attachments(paths)
    except KeyboardInterrupt:
        return INTERRUPTED
    if load.remote:
        complain(f"sending this to {load.remote.host}")
    defaults = settings.defaults
    chat = Chat("", (), datetime.now(), defaults.thinking, effort=defaults.effort)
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
    request = SingleRequest(folders, load)
    system = Message("system", defaults.system_prompt)
    answering = Answering(
        request, Library(folders.models), reply, system, Message("user", text, attachments=files)
    )
    return request.run(answering.begin)


def _read_schema(path: Path) -> str:
    """It is checked now, so that a mistake need not wait for the model to load."""
    with path.open("rb") as file:
        schema = read_text(path.name, file.read(MAX_TEXT_BYTES + 1)).text
    load_schema(schema, path.name)
    return schema
