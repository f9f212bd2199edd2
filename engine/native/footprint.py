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
from engine.native.header import Header
from engine.native.heads_context import HeadsContext
from engine.native.weights import Weights

_BUFFER = re.compile(r"(\S+) +(model|KV|RS|compute) buffer size = +([\d.]+) MiB")
_STATE_LAYER = re.compile(r"layer +(\d+): dev = ")
_STATE_SIZE = re.compile(r": size = +([\d.]+) MiB \(")


@dataclass(frozen=True)
class Rehearsal:
    state_bytes: tuple[int, ...]  # of each layer: its KV cache or its recurrent state, or all of the heads
    card_work_bytes: int  # the working buffer of each card that has layers
    ram_work_bytes: int


def rehearse(path: Path, placement: Placement) -> Rehearsal:
    with (
        closing(Weights(path, placement, extent="rehearsal")) as weights,
        closing(Context(weights, ModelOptions(), placement)) as context,
    ):
        state_bytes = _state_bytes(context.log.lines)
        work = _buffers(context.log.lines, {"compute"})
        ram_bytes = work.ram_bytes
        if placement.heads:
            with closing(HeadsContext(context)) as heads:
                state_bytes[weights.header.model_blocks] += _heads_bytes(heads, weights.header)
                if heads.own_weights:
                    ram_bytes += _input_bytes(heads.own_weights.header)
    by_layer = tuple(state_bytes[index] for index in range(weights.header.layers))
    return Rehearsal(by_layer, _largest(work), ram_bytes)


def allocated(context: Context, heads: HeadsContext | None) -> Footprint:
    lines = context.weights.log.lines + context.log.lines
    if heads:
        lines += heads.log.lines
    if heads and heads.own_weights:
        lines += heads.own_weights.log.lines
    return _buffers(lines, {"model", "KV", "RS", "compute"})


def _state_bytes(lines: Iterable[str]) -> Counter[int]:
    """By layer. Each kind of state lists its layers, then its size."""
    sizes: Counter[int] = Counter()
    layers: list[int] = []
    for line in lines:
        if layer := _STATE_LAYER.search(line):
            layers.append(int(layer[1]))
        elif size := _STATE_SIZE.search(line):
            for index in layers:
                sizes[index] += round(float(size[1]) * MIB / len(layers))
            layers = []
    return sizes


def _heads_bytes(heads: HeadsContext, model: Header) -> int:
    """Their weights, KV cache and working buffer, which all lie with the model's last layers."""
    if heads.own_weights:
        header = heads.own_weights.header
        weight_bytes = sum(header.tensor_bytes.values()) - _input_bytes(header)
    else:
        block = f"blk.{model.model_blocks}."
        weight_bytes = sum(size for name, size in model.tensor_bytes.items() if name.startswith(block))
    cell_bytes = _state_bytes(heads.log.lines).total() if heads.keeps_cells else 0
    return weight_bytes + cell_bytes + _largest(_buffers(heads.log.lines, {"compute"}))


def _input_bytes(header: Header) -> int:
    """Embeddings stay in RAM, unless they are the output's weights too."""
    sizes = header.tensor_bytes
    return sizes.get("token_embd.weight", 0) if "output.weight" in sizes else 0


def _largest(buffers: Footprint) -> int:
    return max((*buffers.card_bytes, buffers.ram_bytes))


def _buffers(lines: Iterable[str], kinds: Set[str]) -> Footprint:
    """A card's buffers are named after it, as in CUDA0 or MTL0_Mapped. The others are in RAM."""
    totals: Counter[str] = Counter()
    for match in filter(None, map(_BUFFER.search, lines)):
        if match[2] in kinds:
            totals[match[1].partition("_")[0]] += round(float(match[3]) * MIB)
    card_bytes = tuple(totals.pop(label, 0) for label in runtime.device_labels())
    return Footprint(card_bytes, totals.total())
