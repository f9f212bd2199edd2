"""Choosing the context, and what goes on each card, for the memory that is free."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from engine.chat import MAX_SEQUENCES, KvType, ModelOptions, Placement
from engine.errors import ModelError
from engine.events import Fit
from engine.loading.layout import Layout
from engine.native.footprint import Rehearsal
from engine.native.header import Header
from engine.native.probe import UNCUTTABLE

GPU_CONTEXTS = (32768, 24576, 16384, 12288, 8192)
# Also once layers must leave the card anyway: the room to think is then worth one layer more.
CPU_CONTEXT = 16384
MIN_CONTEXT = 2048
SEQUENCE_COUNTS = (MAX_SEQUENCES, 6, 4, 2)
# Each sequence has a recurrent state or a sliding window of its own. In RAM, they may take this share.
_SEQUENCES_RAM_SHARE = 1 / 32


class Fitter:
    """What the options leave open is chosen to fit. `rehearse` is asked only about a few placements."""

    def __init__(
        self, header: Header, options: ModelOptions, rehearse: Callable[[Placement], Rehearsal]
    ) -> None:
        self._header = header
        self._options = options
        self._rehearse = rehearse
        self._layout = Layout(header)

    def choose(self, rooms: Sequence[int], heads: Path | None = None, heads_margin_bytes: int = 0) -> Fit:
        """`rooms` has the bytes that each card can spare. The `heads` must leave their margin of it free."""
        is_insisted_on = heads is not None and self._options.heads > 0
        fit = self._for_fewest_sequences(rooms, str(heads) if is_insisted_on else "")
        if heads and not is_insisted_on:
            fit = self._with_heads(fit, heads, heads_margin_bytes)
        return self._with_sequences(fit)

    def _with_heads(self, fit: Fit, heads: Path, margin_bytes: int) -> Fit:
        """Prediction heads get only the room that is left, so they change nothing else in the plan."""
        placement = replace(fit.placement, heads=str(heads))
        if not self._fit(placement, less(fit.room_bytes, margin_bytes)).fits_the_cards:
            return fit
        return self._fit(placement, fit.room_bytes)

    def _with_sequences(self, fit: Fit) -> Fit:
        """More sequences get only the room that is left, so they cost no context and no layer."""
        if self._options.sequences or self._header.architecture in UNCUTTABLE:
            return fit
        ram_bytes = fit.footprint.ram_bytes + psutil.virtual_memory().total * _SEQUENCES_RAM_SHARE
        for count in SEQUENCE_COUNTS:
            wider = self._fit(replace(fit.placement, sequences=count), fit.room_bytes)
            if wider.fits_the_cards and wider.footprint.ram_bytes <= ram_bytes:
                return wider
        return fit

    def _for_fewest_sequences(self, rooms: Sequence[int], heads: str) -> Fit:
        without_cards = replace(on_cpu(self._header, self._options), heads=heads)
        if not rooms or self._options.gpu_layers == 0:
            return self._fit(without_cards, rooms)
        for placement in (replace(each, heads=heads) for each in self._best_first()):
            is_hopeless = self._layout.card_weight_bytes(placement) > sum(rooms)
            if not is_hopeless and (fit := self._fit(placement, rooms)).fits_the_cards:
                return fit
        is_insisted_on = self._options.gpu_layers > 0
        return self._fit(placement if is_insisted_on else without_cards, rooms)

    def _best_first(self) -> Iterator[Placement]:
        """Give up the KV cache's precision, then the experts, then context, and layers last."""
        options = self._options
        layers = (
            self._layout.layers if options.gpu_layers < 0 else min(options.gpu_layers, self._layout.layers)
        )
        contexts = dict.fromkeys(_context(self._header, options, most) for most in GPU_CONTEXTS)
        best = Placement(max(contexts), layers, max(0, options.ram_expert_layers), _best_kv_type(options))
        best = replace(best, sequences=_fewest_sequences(self._header, options))
        yield best
        placement = leaner = replace(best, kv_type=self._leanest_kv_type(best))
        yield leaner
        if options.ram_expert_layers < 0 and self._layout.has_experts:
            # Few experts work on any one token, so RAM serves them better than it serves attention.
            for start in (best, leaner):
                for count in range(1, self._layout.layers):
                    placement = replace(start, ram_expert_layers=count)
                    yield placement
        for context in list(contexts)[1:]:
            yield replace(placement, context=context)
        if options.gpu_layers < 0:
            context = _context(self._header, options, CPU_CONTEXT)
            for count in reversed(range(1, layers)):
                yield replace(placement, context=context, gpu_layers=count)

    def _leanest_kv_type(self, best: Placement) -> KvType:
        """q8_0 needs flash attention and heads of a suitable size, so it is tried."""
        if self._options.kv_type != "auto":
            return best.kv_type
        try:
            self._rehearse(self._like(replace(best, kv_type="q8_0")))
        except ModelError:
            return best.kv_type
        return "q8_0"

    def _fit(self, placement: Placement, rooms: Sequence[int]) -> Fit:
        rehearsal = self._rehearse(self._like(placement))
        if placement.gpu_layers:
            placement = self._layout.share_out(placement, rehearsal, rooms)
        else:
            placement = replace(placement, layers_by_card=(0,) * len(rooms))
        return Fit(placement, self._layout.layers, self._layout.footprint(placement, rehearsal), tuple(rooms))

    def _like(self, placement: Placement) -> Placement:
        """One of a few placements that has the same state and working buffers.

        A card borrows weights that are in RAM to read a prompt, and needs the room for one layer's. It
        matters whether there are such weights, and not how many.
        """
        layers = self._layout.layers
        gpu_layers = placement.gpu_layers if placement.gpu_layers in (0, layers) else max(1, layers // 2)
        return replace(
            placement,
            gpu_layers=gpu_layers,
            ram_expert_layers=layers if placement.ram_expert_layers else 0,
            layers_by_card=(),
        )


def less(rooms: Sequence[int], size_bytes: int) -> list[int]:
    return [max(0, room - size_bytes) for room in rooms]


def on_cpu(header: Header, options: ModelOptions) -> Placement:
    return Placement(
        _context(header, options, CPU_CONTEXT),
        gpu_layers=0,
        kv_type=_best_kv_type(options),
        sequences=_fewest_sequences(header, options),
    )


def step_down(header: Header, placement: Placement) -> Placement | None:
    """After an allocation failed all the same. None if there is nothing left to give up."""
    placement = replace(placement, layers_by_card=())
    if placement.sequences > 1:
        return replace(placement, sequences=1)
    if placement.heads:
        return replace(placement, heads="")
    step = header.layers // 4 + 1
    if (
        placement.gpu_layers
        and header.number("expert_count")
        and placement.ram_expert_layers < header.layers - 1
    ):
        return replace(
            placement, ram_expert_layers=min(header.layers - 1, placement.ram_expert_layers + step)
        )
    if placement.context > GPU_CONTEXTS[-1]:
        return replace(placement, context=max(GPU_CONTEXTS[-1], placement.context // 2))
    if placement.gpu_layers:
        return replace(placement, gpu_layers=max(0, placement.gpu_layers - step))
    return replace(placement, context=placement.context // 2) if placement.context > MIN_CONTEXT else None


def _fewest_sequences(header: Header, options: ModelOptions) -> int:
    if header.architecture in UNCUTTABLE:
        return 1
    return min(max(1, options.sequences), MAX_SEQUENCES)


def _best_kv_type(options: ModelOptions) -> KvType:
    return "f16" if options.kv_type == "auto" else options.kv_type


def _context(header: Header, options: ModelOptions, most: int) -> int:
    return options.context or min(header.number("context_length") or most, most)
