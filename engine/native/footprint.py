"""How much memory a model takes: foretold by a rehearsal of loading it, and as it then did.

llama.cpp's own tally is a C++ type, so the sizes are read from its log.
"""

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from cache.settings import MIB
from engine.chat import ModelOptions, Placement
from engine.events import Footprint
from engine.native.context import Context
from engine.native.header import Header
from engine.native.weights import EXPERTS, Weights

_BUFFER = re.compile(r"(\S+) +(model|KV|RS|compute) buffer size = +([\d.]+) MiB")
_STATE_LAYER = re.compile(r"layer +\d+: dev = (\S+)")
_STATE_SIZE = re.compile(r": size = +([\d.]+) MiB \(")


def foretell(path: Path, options: ModelOptions, placement: Placement) -> Footprint:
    with (
        closing(Weights(path, placement, extent="rehearsal")) as weights,
        closing(Context(weights, options, placement)) as context,
    ):
        parts = [*_weights(weights.header, placement), *_buffers(context.log.lines, {"compute"})]
        devices: list[str] = []
        for line in context.log.lines:  # each kind of state lists its layers' devices, then its size
            if layer := _STATE_LAYER.search(line):
                devices.append(layer[1])
            elif size := _STATE_SIZE.search(line):
                parts += [(_is_gpu(device), float(size[1]) * MIB / len(devices)) for device in devices]
                devices = []
    return _sum(parts)


def allocated(context: Context) -> Footprint:
    return _sum(_buffers(context.weights.log.lines + context.log.lines, {"model", "KV", "RS", "compute"}))


def _weights(header: Header, placement: Placement) -> Iterable[tuple[bool, float]]:
    """The last layers go to the GPU, and the output counts as one of them."""
    first_on_gpu = header.number("block_count") + 1 - placement.gpu_layers
    for name, size in header.tensor_bytes.items():
        if layer := re.match(r"blk\.(\d+)\.", name):
            kept_in_ram = int(layer[1]) < placement.ram_expert_layers and re.search(EXPERTS, name)
            yield int(layer[1]) >= first_on_gpu and not kept_in_ram, size
        else:
            yield placement.gpu_layers > 0 and name.startswith("output"), size
    if placement.gpu_layers and "output.weight" not in header.tensor_bytes:  # the embedding serves as it
        yield True, header.tensor_bytes.get("token_embd.weight", 0)


def _buffers(lines: Iterable[str], kinds: set[str]) -> Iterable[tuple[bool, float]]:
    matches = filter(None, map(_BUFFER.search, lines))
    return [(_is_gpu(match[1]), float(match[3]) * MIB) for match in matches if match[2] in kinds]


def _is_gpu(device: str) -> bool:
    return not device.startswith(("CPU", "AMX")) and not device.endswith("_Host")


def _sum(parts: Iterable[tuple[bool, float]]) -> Footprint:
    totals = {True: 0.0, False: 0.0}
    for on_gpu, size in parts:
        totals[on_gpu] += size
    return Footprint(gpu_bytes=round(totals[True]), ram_bytes=round(totals[False]))
