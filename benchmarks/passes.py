"""What a pass through the model costs: by its size, beside idle chats, and for several replies at once.

Each is timed with attention going over the whole context, and over lists of each sequence's own cells.
"""

import argparse
import os
import time
from contextlib import closing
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
KV_ROWS_SWITCH = "LLAMA_KV_ROWS_DISABLE"  # llama.cpp reads it as each context is made


class Passes:
    def __init__(self, context, rounds):
        self._context = context
        self._memory = RawMemory(context.handle)
        self._rounds = rounds

    def read(self, tokens):
        """Returns the state after so many tokens."""
        batch = self._context.batch_tokens
        for start in range(0, tokens, batch):
            self._context.decode([Run(0, start, [100] * min(batch, tokens - start))])
        return self._memory.save(0, WHOLE)

    def milliseconds(self, state, depth, size=1, idle_chats=0, replies=1):
        self._memory.reset()
        for sequence in (*range(replies, replies + idle_chats), *range(replies)):
            self._memory.load(sequence, state, WHOLE)
        times = []
        for index in range(1 + self._rounds):  # the first of a new size builds its graph
            outputs = size if size in SIZES else 0
            runs = [Run(id, depth + index * size, [100] * size, outputs) for id in range(replies)]
            began = time.perf_counter()
            self._context.decode(runs)
            times.append(time.perf_counter() - began)
        return 1000 * median(times[1:])


def main(path, depth, rounds, sizes):
    gpus = runtime.gpus()
    print(f"{path.stem} after {depth:,} tokens, on {gpus[0].name if gpus else 'the CPU'}, in ms")
    size = (IDLE_CHATS + 1) * depth + 512 * (1 + rounds)
    placement = Placement(size, gpu_layers=999 if gpus else 0, sequences=REPLIES + 1)
    state = None
    with closing(Weights(path, placement)) as weights:
        for lists_cells in (False, True):
            os.environ.pop(KV_ROWS_SWITCH, None)
            if not lists_cells:
                os.environ[KV_ROWS_SWITCH] = "1"
            with closing(Context(weights, ModelOptions(), placement)) as context:
                passes = Passes(context, rounds)
                state = passes.read(depth) if state is None else state
                cases = {f"{size} tokens": {"size": size} for size in sizes}
                cases["1 token beside idle chats"] = {"idle_chats": IDLE_CHATS}
                cases["16 tokens beside idle chats"] = {"size": 16, "idle_chats": IDLE_CHATS}
                cases[f"{REPLIES} replies"] = {"replies": REPLIES}
                print("Over lists of cells" if lists_cells else "Over the whole context")
                for name, case in cases.items():
                    print(f"  {name}: {passes.milliseconds(state, depth, **case):.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.passes", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--depth", type=int, default=2000, help="of each chat, in tokens")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--sizes", type=int, nargs="+", default=[*SIZES, 256])
    given = parser.parse_args()
    main(given.model, given.depth, given.rounds, given.sizes)
