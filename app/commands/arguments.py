"""What the command line accepts."""

import argparse
import math
from functools import partial
from importlib.metadata import version
from pathlib import Path

from app.settings import CACHE_FLAGS, CACHE_HELP
from cache.settings import LARGEST
from engine.chat import EFFORTS, STARTER


def argument_parser() -> argparse.ArgumentParser:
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
    ask.add_argument("--schema", type=Path, metavar="FILE", help="a JSON schema that the answer must follow")
    ask.add_argument(
        "--attach",
        type=Path,
        action="append",
        metavar="PATH",
        help="a file or a folder, which is searched if it is too long to read whole; may be repeated",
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
    serve.add_argument("--on-network", action="store_true", help="listen on the local network; needs a key")
    serve.add_argument(
        "--allow-origin",
        dest="origins",
        action="append",
        metavar="ORIGIN",
        help="let in a web page or an app, such as app://obsidian.md; needs a key",
    )
    serve.add_argument(
        "--allow-host",
        dest="hosts",
        action="append",
        metavar="NAME",
        help="answer to this name too, such as host.docker.internal; needs a key",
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
