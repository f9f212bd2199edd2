"""What a pass through the model costs: by its size, beside idle chats, and for several replies at once.

Each is timed with attention going over the whole context, and over lists of each sequence's own cells.
The two take turns, so that both meet the same load on the machine.
"""

import argparse
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from engine.chat import ModelOptions, Placement
from engine.native import runtime
from engine.native.context import Context, Run
from engine.native.memory import WHOLE, RawMemory
from engine.native.weights import Weights

SIZES = (1, 2, 4, 8, 16, 32, 64)
IDLE_CHATS = 3
REPLIES = 4


def state_after(context, tokens):
    for start in range(0, tokens, context.batch_tokens):
        context.decode([Run(0, start, [100] * min(context.batch_tokens, tokens - start))])
    return RawMemory(context.handle).save(0, WHOLE)


def milliseconds(contexts, state, depth, rounds, size=1, idle_chats=0, replies=1):
    """The median for each context."""
    times = {context: [] for context in contexts}
    for context in contexts:
        memory = RawMemory(context.handle)
        memory.reset()
        for sequence in (*range(replies, replies + idle_chats), *range(replies)):
            memory.load(sequence, state, WHOLE)
    for index in range(1 + rounds):
        runs = [Run(id, depth + index * size, [100] * size, size * (size in SIZES)) for id in range(replies)]
        for context in contexts:
            began = time.perf_counter()
            context.decode(runs)
            times[context].append(time.perf_counter() - began)
    return [1000 * median(each[1:]) for each in times.values()]  # the first pass builds the graph


def main(path, depth, rounds, sizes):
    gpus = runtime.gpus()
    print(f"{path.stem} after {depth:,} tokens, on {gpus[0].name if gpus else 'the CPU'}")
    print("Milliseconds over the whole context, and over lists of cells")
    cases = {f"{size} tokens": {"size": size} for size in sizes}
    cases["1 token beside idle chats"] = {"idle_chats": IDLE_CHATS}
    cases["16 tokens beside idle chats"] = {"size": 16, "idle_chats": IDLE_CHATS}
    cases[f"{REPLIES} replies"] = {"replies": REPLIES}
    context_tokens = (IDLE_CHATS + 1) * depth + max(16, *sizes) * (1 + rounds)
    placement = Placement(context_tokens, gpu_layers=999 if gpus else 0, sequences=REPLIES + 1)
    with ExitStack() as resources:
        weights = resources.enter_context(closing(Weights(path, placement)))
        contexts = [
            resources.enter_context(closing(Context(weights, ModelOptions(), placement, lists_cells)))
            for lists_cells in (False, True)
        ]
        state = state_after(contexts[0], depth)
        for name, case in cases.items():
            whole, listed = milliseconds(contexts, state, depth, rounds, **case)
            print(f"  {name}: {whole:.2f}, {listed:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.passes", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--depth", type=int, default=2000, help="of each chat, in tokens")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--sizes", type=int, nargs="+", default=[*SIZES, 256])
    given = parser.parse_args()
    main(given.model, given.depth, given.rounds, given.sizes)
