"""Choosing the context, and what goes on the card, for the memory that is free."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from cache.settings import MIB
from engine.chat import ModelOptions, Placement
from engine.events import Fit, Footprint
from engine.native.header import Header

HEADROOM = 512 * MIB  # for the driver's own buffers, and the desktop
GPU_CONTEXTS = (32768, 16384, 8192)  # a shorter context costs less than a layer on the CPU
CPU_CONTEXT = 16384


def choose(
    header: Header, options: ModelOptions, free_bytes: int | None, foretell: Callable[[Placement], Footprint]
) -> Fit:
    """What the options leave open is chosen to fit. `free_bytes` is None without a GPU."""
    foretell, layers = cache(foretell), header.number("block_count") + 1
    room = None if free_bytes is None else max(0, free_bytes - HEADROOM)

    def fits(placement: Placement) -> bool:
        return room is None or foretell(placement).gpu_bytes <= room

    if room is None or options.gpu_layers == 0:
        placement = on_cpu(header, options)
        return Fit(placement, layers, foretell(placement), room)
    chosen_layers = layers if options.gpu_layers < 0 else min(options.gpu_layers, layers)
    for context in GPU_CONTEXTS:
        placement = Placement(
            _context(header, options, context), chosen_layers, max(0, options.ram_expert_layers)
        )
        if fits(placement):
            break
    else:
        if options.ram_expert_layers < 0 and header.number("expert_count"):
            # Few experts work on any one token, so RAM serves them better than it serves attention.
            count = bisect_left(
                range(layers - 1), True, key=lambda n: fits(replace(placement, ram_expert_layers=n))
            )
            placement = replace(placement, ram_expert_layers=count)
        if options.gpu_layers < 0 and not fits(placement):
            too_many = bisect_left(
                range(layers), True, 1, key=lambda n: not fits(replace(placement, gpu_layers=n))
            )
            placement = replace(placement, gpu_layers=too_many - 1)
    return Fit(placement, layers, foretell(placement), room)


def on_cpu(header: Header, options: ModelOptions) -> Placement:
    return Placement(_context(header, options, CPU_CONTEXT), gpu_layers=0)


def step_down(header: Header, placement: Placement) -> Placement | None:
    """After an allocation failed all the same. None if there is nothing left to give up."""
    layers = header.number("block_count")
    if placement.context > GPU_CONTEXTS[-1]:
        return replace(placement, context=max(GPU_CONTEXTS[-1], placement.context // 2))
    if placement.gpu_layers and header.number("expert_count") and placement.ram_expert_layers < layers:
        return replace(
            placement, ram_expert_layers=min(layers, placement.ram_expert_layers + layers // 4 + 1)
        )
    if placement.gpu_layers:
        return replace(placement, gpu_layers=max(0, placement.gpu_layers - layers // 4 - 1))
    return replace(placement, context=placement.context // 2) if placement.context > 2048 else None


def _context(header: Header, options: ModelOptions, most: int) -> int:
    return options.context or min(header.number("context_length") or most, most)
