"""Time to the first token on coming back to a chat, against reading it again. Medians of three."""

import argparse
from statistics import median

from benchmarks.subjects import MODEL_HELP, ask, subject
from engine.chat import ModelOptions
from tests.models import prose
from tests.rig import Rig, chat

ROUNDS = 3


def measure(path, folder, tokens):
    # With a single sequence, another chat displaces this one, so that it has to be restored.
    rig = Rig(path, folder / f"cache-{tokens}", ModelOptions(context=tokens + 2048, sequences=1))
    conversation, _ = ask(rig, chat(), prose(tokens, "long"))
    seconds = {"live": [], "RAM": [], "disk": [], "read again": []}
    for round in range(ROUNDS):
        for case, times in seconds.items():
            if case == "RAM":
                ask(rig, chat(), prose(500, round))
            elif case == "disk":
                rig.restart()
                ask(rig, chat(), "Hello")
            elif case == "read again":
                rig.engine.cache.ram.clear()
                rig.engine.cache.disk.clear()
                rig.empty_the_context()
            rig.engine.cache.flush()
            conversation, stats = ask(rig, conversation, "Go on.")
            times.append(stats.first_token_seconds)
    again, device = median(seconds["read again"]), rig.model.info.device
    cells = [f"{case} {median(t) * 1000:,.0f} ms ({again / median(t):,.0f}x)" for case, t in seconds.items()]
    print(f"{path.stem} on {device}, {tokens:,} tokens: {', '.join(cells)}", flush=True)
    rig.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter", help=MODEL_HELP)
    parser.add_argument("--tokens", type=int, nargs="+", default=[600, 6000])
    arguments = parser.parse_args()
    with subject(arguments.model) as (path, folder):
        for tokens in arguments.tokens:
            measure(path, folder, tokens)
