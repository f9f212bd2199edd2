"""The programs that are compared, each started with the same model, context and threads."""

import argparse
import random
import sys
from pathlib import Path

import psutil

from benchmarks.clients import ServerClient, WindowClient
from benchmarks.subjects import MODEL_HELP
from engine.chat import ModelOptions

PEER = "llama-server"
SLOTS = "slot-files"  # llama-server, with its slot saved and restored by hand
BASELINE = "baseline"  # the endpoint of another checkout
ENDPOINT = "endpoint"
WINDOW = "window"
SPECULATING_PEERS = {"spec-default": ["--spec-default"], "ngram-simple": ["--spec-type", "ngram-simple"]}

CONTEXT = 8192
_THIS_CHECKOUT = Path(__file__).parent.parent


def add_shared_options(parser):
    parser.add_argument("--model", default="starter", help=MODEL_HELP)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="picks the texts")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--llama-server", default="llama-server", help="the program's path")
    parser.add_argument(
        "--baseline",
        type=_checkout,
        metavar="DIR",
        help="another checkout of Branchline, whose endpoint is the baseline; it runs on this Python",
    )


def start(contender, arguments, model, folder):
    shared = ["--model", model.absolute(), "--threads", arguments.threads]
    if contender == WINDOW:
        return WindowClient(model, folder, ModelOptions(context=CONTEXT, threads=arguments.threads))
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
