"""Our own time from Enter until the model starts reading, with reading ahead off. Needs a display."""

import argparse
import time
from contextlib import closing
from statistics import median

from PySide6.QtWidgets import QApplication

from app.store.records import Message
from benchmarks.clients import WindowClient, run_for, run_until
from benchmarks.subjects import subject
from engine.chat import ModelOptions
from engine.native.context import Context
from tests.models import Shape, prose, write_model

TURN_TOKENS = 250


def measure(model, folder, tokens):
    with closing(
        WindowClient(model, folder / str(tokens), ModelOptions(context=tokens + 16384), 2)
    ) as client:
        workspace, times, started = client.workspace, [], []
        workspace.preferences.change(read_ahead=False)
        turns = [
            Message(("user", "assistant")[n % 2], prose(TURN_TOKENS, n)) for n in range(tokens // TURN_TOKENS)
        ]
        workspace.chats.current.append(None, turns)
        evaluate = Context.evaluate
        Context.evaluate = lambda *given: (started.append(time.perf_counter()), evaluate(*given))
        for index in range(12):
            workspace.drafts.set_text(prose(20, f"new {index}"))
            run_for(1)
            started.clear()
            began = time.perf_counter()
            workspace.talk.send()
            run_until(lambda: not workspace.replies.streams)
            times.append((started[0] - began) * 1000)
        Context.evaluate = evaluate
    print(
        f"{tokens:,} tokens of history: median {median(times[1:]):.1f} ms, worst {max(times[1:]):.1f} ms",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", nargs="+", type=int, default=[10_000, 100_000])
    arguments, application = parser.parse_args(), QApplication([])
    with subject("") as (_, folder):
        model = write_model(folder / "model.gguf", "attention", shape=Shape(layers=1, heads=1))
        for tokens in arguments.tokens:
            measure(model, folder, tokens)
