"""The `branchline` command."""

import argparse
import math
import os
import sqlite3
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from app.folders import Folders
from app.settings import CACHE_FLAGS, CACHE_HELP
from app.store.errors import DamagedError, StoreError, in_words
from cache.settings import LARGEST
from engine.chat import EFFORTS, STARTER
from engine.errors import RefusedError


def main(arguments: Sequence[str] | None = None) -> int:
    args = vars(_parser().parse_args(arguments))
    folders = Folders.under(args.get("data_dir"))
    cache_flags = {name: args[name] for name in CACHE_FLAGS if name in args}
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # Windows gives a pipe its legacy code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        return _run(args, folders, cache_flags)
    except (OSError, sqlite3.Error, StoreError, RefusedError) as error:
        told = in_words(error)
        advice = " Open the window to recover it." * isinstance(told, DamagedError)
        print(f"branchline: {told}{advice}", file=sys.stderr)
        return 1


def _run(args: dict[str, Any], folders: Folders, cache_flags: dict[str, int]) -> int:
    """Each command imports only what it needs: `ask` no Qt, and the window no engine until it shows."""

    def given(*names: str) -> dict[str, Any]:
        return {name: args[name] for name in names if name in args}

    model = args.get("model", "")
    match args["command"]:
        case "ask":
            from app.ask import ask

            sampling = given("temperature", "max_tokens", "seed")
            return ask(folders, args["text"], model, sampling, args.get("reasoning_effort", ""))
        case "bench":
            from app.bench import bench

            return bench(folders, model, args.get("tokens", 0))
        case "serve":
            from app.serve import serve

            key = args.get("api_key") or os.environ.get("BRANCHLINE_API_KEY", "")
            return serve(folders, model, args.get("port"), key, given("context", "threads"), cache_flags)
        case "import":
            from app.exchange.commands import run_import

            return run_import(folders, args["path"], args["restore_deleted"])
        case "export":
            from app.exchange.commands import run_export

            return run_export(folders, args["file"], args["chat"])
        case "extract":
            from app.documents.extract import extract

            return extract(args["file"], args["encoding"], args["source"])
        case "doctor":
            from app.diagnosis import doctor

            return doctor()
    from app.desktop import run_window

    return run_window(folders, model, cache_flags)


def _parser() -> argparse.ArgumentParser:
    folder = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    folder.add_argument("--data-dir", type=Path, metavar="DIR", help="keep everything under DIR")
    common = argparse.ArgumentParser(add_help=False, parents=[folder], argument_default=argparse.SUPPRESS)
    common.add_argument(
        "--model", type=_model, help=f"a GGUF file, or '{STARTER}'; the last one used by default"
    )
    for name, flag in CACHE_FLAGS.items():
        common.add_argument(flag, dest=name, type=_whole_number, metavar="N", help=CACHE_HELP[name])
    parser = argparse.ArgumentParser(
        "branchline",
        parents=[common],
        description="Chat with local models. Without a command, opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"Branchline {version('branchline')}")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("doctor", help="print what the engine runs on, for a bug report")
    add_model_command = partial(commands.add_parser, parents=[common], argument_default=argparse.SUPPRESS)
    ask = add_model_command("ask", help="stream one answer to standard output")
    ask.add_argument(
        "--temperature", type=_temperature, metavar="T", help="0 always picks the likeliest token"
    )
    ask.add_argument("--max-tokens", type=_whole_number, metavar="N", help="0 sets no limit")
    ask.add_argument("--seed", type=_whole_number, metavar="N")
    ask.add_argument(
        "--reasoning-effort", choices=["none", *EFFORTS], help="if the model's template takes it"
    )
    ask.add_argument("text", metavar="TEXT", help="the question, or - to read it from standard input")
    bench = add_model_command(
        "bench", help="measure a model on this computer, for a bug report; takes about a minute"
    )
    bench.add_argument(
        "--tokens",
        type=_whole_number,
        metavar="N",
        help="come back to so many, however long reading them takes",
    )
    serve = add_model_command("serve", help="serve the local endpoint, without a window")
    serve.add_argument(
        "--port", type=partial(_whole_number, most=65535), metavar="N", help="0 takes any that is free"
    )
    serve.add_argument("--context", type=partial(_whole_number, most=2**22), metavar="N", help="in tokens")
    serve.add_argument("--threads", type=partial(_whole_number, most=256), metavar="N")
    serve.add_argument(
        "--api-key", metavar="KEY", help="clients must send it; also read from BRANCHLINE_API_KEY"
    )
    importing = commands.add_parser(
        "import", parents=[folder], help="bring in another program's export, or ours"
    )
    importing.add_argument("path", type=Path, metavar="PATH", help="a zip, a file or a folder")
    importing.add_argument(
        "--restore-deleted", action="store_true", help="also bring back what you deleted from this library"
    )
    export = commands.add_parser("export", parents=[folder], help="write the whole library, or one chat")
    export.add_argument("file", type=Path, metavar="FILE", help="ending in .json, .md or .html")
    export.add_argument("--chat", metavar="TITLE", help="only the chat with this title or id")
    extract = commands.add_parser(
        "extract", parents=[folder], help="print the text that a model would get from a file"
    )
    extract.add_argument("file", type=Path, metavar="FILE")
    extract.add_argument(
        "--encoding", type=_encoding, default="", metavar="NAME", help="of a text file, such as cp1251"
    )
    extract.add_argument("--source", action="store_true", help="keep a web page's markup")
    return parser


def _encoding(name: str) -> str:
    try:
        if name:
            b" ".decode(name, "replace")
    except (LookupError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known encoding") from error
    return name


def _model(text: str) -> str:
    return text if text == STARTER else str(Path(text).expanduser().absolute())


def _whole_number(text: str, most: int = LARGEST) -> int:
    if not text.isdecimal() or int(text) > most:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to {most}")
    return int(text)


def _temperature(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")
    return float(text)
