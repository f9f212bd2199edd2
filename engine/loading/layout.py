"""What a placement would take of each card and of RAM, worked out layer by layer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cache.settings import MIB
from engine.chat import Placement
from engine.events import Footprint
from engine.native.footprint import Rehearsal
from engine.native.header import Header
from engine.native.weights import EXPERTS

_OVERFLOW_STEP = 128 * MIB


class Layout:
    def __init__(self, header: Header) -> None:
        self.layers = header.layers
        self._weights = [0] * self.layers  # the last is the output
        self._experts = [0] * self.layers
        self._input_bytes = 0  # embeddings are only looked up, and stay in RAM
        for name, size in header.tensor_bytes.items():
            layer = re.match(r"blk\.(\d+)\.", name)
            if layer and int(layer[1]) < header.model_blocks:  # a rehearsal counts prediction heads
                sizes = self._experts if re.search(EXPERTS, name) else self._weights
                sizes[int(layer[1])] += size
            elif name.startswith("output"):
                self._weights[-1] += size
            elif not layer:
                self._input_bytes += size
        is_tied = "output.weight" not in header.tensor_bytes
        self._copied_output_bytes = header.tensor_bytes.get("token_embd.weight", 0) if is_tied else 0

    @property
    def has_experts(self) -> bool:
        return any(self._experts)

    def card_weight_bytes(self, placement: Placement) -> int:
        return sum(self._on_cards(placement, [0] * self.layers))

    def share_out(self, placement: Placement, rehearsal: Rehearsal, rooms: Sequence[int]) -> Placement:
        """One card takes all the layers if it can. If they do not fit, each card is overfilled alike."""
        sizes = self._on_cards(placement, rehearsal.state_bytes)
        rooms = [room - rehearsal.card_work_bytes for room in rooms]
        roomiest = rooms.index(max(rooms))
        if len(rooms) == 1 or sum(sizes) <= rooms[roomiest]:
            counts = [len(sizes) if card == roomiest else 0 for card in range(len(rooms))]
        else:
            while sum(counts := _fill_in_order(sizes, rooms)) < len(sizes):
                rooms = [room + _OVERFLOW_STEP for room in rooms]
        return replace(placement, layers_by_card=tuple(counts))

    def footprint(self, placement: Placement, rehearsal: Rehearsal) -> Footprint:
        sizes = self._on_cards(placement, rehearsal.state_bytes)
        ram_bytes = self._input_bytes + sum(self._weights) + sum(self._experts) + sum(rehearsal.state_bytes)
        ram_bytes += rehearsal.ram_work_bytes
        if sizes:
            ram_bytes -= sum(sizes) - self._copied_output_bytes
        card_bytes = []
        for count in placement.layers_by_card:
            card_bytes.append(sum(sizes[:count]) + rehearsal.card_work_bytes if count else 0)
            sizes = sizes[count:]
        return Footprint(tuple(card_bytes), ram_bytes)

    def _on_cards(self, placement: Placement, state_bytes: Sequence[int]) -> list[int]:
        """The size of each layer that goes to a card."""
        sizes = [
            self._weights[index]
            + state_bytes[index]
            + (self._experts[index] if index >= placement.ram_expert_layers else 0)
            for index in range(self.layers - placement.gpu_layers, self.layers)
        ]
        if sizes:
            sizes[-1] += self._copied_output_bytes
        return sizes


def _fill_in_order(sizes: Sequence[int], rooms: Sequence[int]) -> list[int]:
    """How many layers each card takes, if each takes the next ones for as long as they fit."""
    counts = []
    index = 0
    for room in rooms:
        first = index
        while index < len(sizes) and sizes[index] <= room:
            room -= sizes[index]
            index += 1
        counts.append(index - first)
    return counts
