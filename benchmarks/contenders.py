"""The programs that are compared, each started with the same model, context and threads."""

import argparse
import sys
from pathlib import Path

import psutil

from benchmarks.clients import ServerClient, WindowClient
from engine.chat import ModelOptions

PEER = "llama-server"
SLOTS = "llama-server with slot files"
BASELINE = "baseline"  # the endpoint of another checkout
ENDPOINT = "endpoint"
WINDOW = "window"
SPECULATING_PEERS = {"spec-default": ["--spec-default"], "ngram-simple": ["--spec-type", "ngram-simple"]}

CONTEXT = 8192
THREADS = psutil.cpu_count(logical=False)
_THIS_CHECKOUT = Path(__file__).parent.parent


def add_program_options(parser):
    parser.add_argument("--llama-server", default="llama-server", help="the program's path")
    parser.add_argument(
        "--baseline",
        type=_checkout,
        metavar="DIR",
        help="another checkout of Branchline, whose endpoint takes part too; it runs on this Python",
    )


def start(contender, arguments, model, folder):
    shared = ["--model", model.absolute(), "--threads", THREADS]
    if contender == WINDOW:
        return WindowClient(model, folder, ModelOptions(context=CONTEXT, threads=THREADS))
    if contender in (ENDPOINT, BASELINE):
        # `python -m` looks in the working directory first, so that decides whose code runs.
        command = [sys.executable, "-m", "app", "serve", *shared, "--context", CONTEXT, "--data-dir", folder]
        checkout = _THIS_CHECKOUT if contender == ENDPOINT else arguments.baseline
        return ServerClient(command, directory=checkout)
    command = [arguments.llama_server, *shared, "--ctx-size", CONTEXT]
    if contender == SLOTS:
        return ServerClient([*command, "--slot-save-path", folder], saves_slots=True)
    return ServerClient([*command, *SPECULATING_PEERS.get(contender, [])])


def _checkout(text):
    if not Path(text, "app", "__main__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout of Branchline")
    return Path(text).absolute()
