"""Reading and writing speed beside llama-bench, at the same depth and threads. Needs a display."""

import argparse
import json
import subprocess
from contextlib import closing
from statistics import median

import psutil
from PySide6.QtWidgets import QApplication

from benchmarks.clients import WindowClient
from benchmarks.scenarios import say
from benchmarks.subjects import ask, subject
from engine.chat import ModelOptions
from tests.models import prose
from tests.rig import Rig, chat

READ = 512
WRITTEN = 128
ROUNDS = 7
# Greedy, the starter goes on with this until it is stopped.
ENDLESS = " Write a very long story about a lighthouse keeper, with many chapters."
WARM_UP = prose(READ, "warm-up")  # llama-bench also reads once before it times


def reference(program, model, threads, depth, tokens):
    """Tokens a second."""
    options = ["-m", model, "-t", threads, "-d", depth, "-r", 1, "-o", "json", *tokens]
    done = subprocess.run([program, *map(str, options)], capture_output=True, check=True)
    return json.loads(done.stdout)[0]["avg_ts"]


def in_engine(model, folder, threads, depth, seed):
    with closing(Rig(model, folder, ModelOptions(threads=threads), disk_mib=0)) as rig:
        ask(rig, chat(), WARM_UP, 1)
        conversation, _ = ask(rig, chat(), prose(depth, seed))
        return ask(rig, conversation, prose(READ, seed) + ENDLESS, WRITTEN)[1]


def in_window(model, folder, threads, depth, seed):
    with closing(WindowClient(model, folder, ModelOptions(threads=threads), WRITTEN)) as client:
        client.workspace.preferences.change(read_ahead=False, speculates=False)
        client.ask([say("user", WARM_UP)])
        client.ask([say("system", prose(depth, seed)), say("user", "Hello")])
        client.ask([say("system", prose(depth, seed)), say("user", prose(READ, seed) + ENDLESS)])
        return client.last_reply.stats


def compare(program, model, folder, run, threads, depth):
    reading = []
    writing = []
    for round in range(ROUNDS):
        stats = run(model, folder / f"{run.__name__}-{depth}-{round}", threads, depth, round)
        theirs = reference(program, model, threads, stats.reused_tokens, ["-p", stats.read_tokens, "-n", 0])
        reading.append(stats.read_tokens / stats.first_token_seconds / theirs)
        depth_now = stats.reused_tokens + stats.read_tokens
        writing.append(
            stats.tokens_per_second
            / reference(program, model, threads, depth_now, ["-p", 0, "-n", stats.written_tokens])
        )
    ratios = f"reading {median(reading):.2f}, writing {median(writing):.2f}"
    print(f"{run.__name__}, {threads} threads, depth {depth}: {ratios}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-bench", default="llama-bench", help="the program's path")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--depths", nargs="+", type=int, default=[100, 2000])
    arguments = parser.parse_args()
    application = QApplication([])
    cores = psutil.cpu_count(logical=False)
    with subject(arguments.model) as (model, folder):
        for depth in arguments.depths:
            compare(arguments.llama_bench, model, folder, in_engine, cores, depth)
            compare(arguments.llama_bench, model, folder, in_window, max(1, cores - 1), depth)
