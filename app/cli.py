"""The `branchline` command."""

import os
import sqlite3
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Any

from app.commands.arguments import argument_parser
from app.folders import Folders
from app.settings import CACHE_FLAGS
from app.store.errors import DamagedError, StoreError, in_words
from engine.errors import RefusedError


def main(arguments: Sequence[str] | None = None) -> int:
    args = vars(argument_parser().parse_args(arguments))
    folders = Folders.under(args.get("data_dir"))
    cache_flags = {name: args[name] for name in CACHE_FLAGS if name in args}
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # Windows gives a pipe its legacy code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        return _run(args, folders, cache_flags)
    except (OSError, sqlite3.Error, StoreError, RefusedError) as error:
        explained = in_words(error)
        advice = " Open the window to recover it." if isinstance(explained, DamagedError) else ""
        print(f"branchline: {explained}{advice}", file=sys.stderr)
        return 1


def _run(args: dict[str, Any], folders: Folders, cache_flags: dict[str, int]) -> int:
    """Imports are late so that a command starts quickly. `ask`, for one, never loads Qt."""

    def given(*names: str) -> dict[str, Any]:
        return {name: args[name] for name in names if name in args}

    model = args.get("model", "")
    match args["command"]:
        case "ask":
            from app.commands.ask import ask

            sampling = given("temperature", "max_tokens", "seed")
            effort = args.get("reasoning_effort", "")
            return ask(
                folders, args["text"], model, sampling, effort, args.get("schema"), args.get("attach", ())
            )
        case "bench":
            from app.commands.bench import bench

            return bench(folders, model, args.get("tokens", 0))
        case "serve":
            from app.commands.serve import serve

            key = args.get("api_key") or os.environ.get("BRANCHLINE_API_KEY", "")
            options = given("context", "threads")
            access = given("on_network", "origins", "hosts")
            return serve(folders, model, args.get("port"), key, options, cache_flags, access)
        case "import":
            from app.commands.import_chats import import_chats

            return import_chats(folders, args["path"], args["restore_deleted"])
        case "export":
            from app.commands.export_chats import export_chats

            return export_chats(folders, args["file"], args["chat"])
        case "extract":
            from app.documents.extract import extract

            return extract(args["file"], args["encoding"], args["source"])
        case "doctor":
            from app.commands.doctor import doctor

            return doctor()
    from app.commands.window import run_window

    return run_window(folders, model, cache_flags)
