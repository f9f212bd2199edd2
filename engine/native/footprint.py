"""How much memory a context takes: in a rehearsal that allocates nothing, and once it is loaded.

llama.cpp's own tally is a C++ type, so the sizes are read from its log.
"""

import re
from collections import Counter
from collections.abc import Iterable, Set
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from cache.settings import MIB
from engine.chat import ModelOptions, Placement
from engine.events import Footprint
from engine.native import runtime
from engine.native.context import Context
from engine.native.weights import Weights

_BUFFER = re.compile(r"(\S+) +(model|KV|RS|compute) buffer size = +([\d.]+) MiB")
_STATE_LAYER = re.compile(r"layer +(\d+): dev = ")
_STATE_SIZE = re.compile(r": size = +([\d.]+) MiB \(")


@dataclass(frozen=True)
class Rehearsal:
    state_bytes: tuple[int, ...]  # of each layer: its KV cache or its recurrent state
    card_work_bytes: int  # the working buffer of each card that has layers
    ram_work_bytes: int


def rehearse(path: Path, placement: Placement) -> Rehearsal:
    with (
        closing(Weights(path, placement, extent="rehearsal")) as weights,
        closing(Context(weights, ModelOptions(), placement)) as context,
    ):
        state_bytes = [0] * weights.header.layers
        layers: list[int] = []
        for line in context.log.lines:  # each kind of state lists its layers, then its size
            if layer := _STATE_LAYER.search(line):
                layers.append(int(layer[1]))
            elif size := _STATE_SIZE.search(line):
                for index in layers:
                    state_bytes[index] += round(float(size[1]) * MIB / len(layers))
                layers = []
        work = _buffers(context.log.lines, {"compute"})
    return Rehearsal(tuple(state_bytes), max((*work.card_bytes, work.ram_bytes)), work.ram_bytes)


def allocated(context: Context) -> Footprint:
    return _buffers(context.weights.log.lines + context.log.lines, {"model", "KV", "RS", "compute"})


def _buffers(lines: Iterable[str], kinds: Set[str]) -> Footprint:
    """A card's buffers are named after it, as in CUDA0 or MTL0_Mapped. The others are in RAM."""
    totals: Counter[str] = Counter()
    for match in filter(None, map(_BUFFER.search, lines)):
        if match[2] in kinds:
            totals[match[1].partition("_")[0]] += round(float(match[3]) * MIB)
    card_bytes = tuple(totals.pop(label, 0) for label in runtime.device_labels())
    return Footprint(card_bytes, totals.total())
