"""Planning a model's fit, and remembering what that took, so that only the first plan takes time."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import psutil
from xxhash import xxh3_128_hexdigest

from cache.settings import MIB
from engine.chat import KvType, ModelOptions, Placement
from engine.errors import ModelError
from engine.events import Fit, Gpu
from engine.files import fingerprint
from engine.loading.fit import Fitter, less
from engine.loading.heads import heads_of
from engine.loading.projectors import projector_of
from engine.native import runtime
from engine.native.footprint import Rehearsal, rehearse
from engine.native.header import Header, read_header

_MAX_REMEMBERED = 256
# Another KV type makes every cached chat cold, so a model returns to f16 only with this much to spare.
# The same goes for prediction heads that were left out.
_SETTLING_BYTES = 512 * MIB


class _Memory(msgspec.Struct):
    """Disposable. The keys are hashes, and the oldest come first."""

    rehearsals: dict[str, Rehearsal] = {}
    kv_types: dict[str, KvType] = {}  # with which each model was last loaded
    had_heads: dict[str, bool] = {}  # whether they fitted then, for each model that has some


def chat_header(path: Path) -> Header:
    header = read_header(path)
    if not header.can_chat:
        is_model = header.values.get("general.type", "model") == "model" and header.number("block_count")
        what = "an embedding model" if is_model else "an add-on to a model"
        raise ModelError(f"{path.name} cannot chat: it is {what}.")
    return header


def should_map_file(fit: Fit, available_ram_bytes: int, platform: str = sys.platform) -> bool:
    """Windows cannot unmap part of a file, so mapped weights would stay in RAM beside their copy on the card.

    Experts are also read faster from a copy. But weights that RAM cannot hold can only be mapped.
    """
    placement = fit.placement
    is_better_copied = placement.gpu_layers > 0 and (platform == "win32" or placement.ram_expert_layers > 0)
    return not is_better_copied or fit.footprint.ram_bytes > available_ram_bytes


class Planner:
    """Any thread may ask."""

    def __init__(self, file: Path) -> None:
        self.heads_problems: dict[Path, str] = {}  # by model, why its last plan could not use them
        self._file = file
        self._lock = threading.Lock()
        try:
            self._memory = msgspec.json.decode(file.read_bytes(), type=_Memory)
        except (OSError, ValueError):
            self._memory = _Memory()

    def plan(self, path: Path, options: ModelOptions, gpus: Sequence[Gpu]) -> Fit:
        header = chat_header(path)
        model = fingerprint(path)
        takes_images = projector_of(path, options) is not None
        heads = heads_of(path) if options.heads else None
        files = (model, fingerprint(heads)) if heads else (model,)

        def rehearsed(placement: Placement) -> Rehearsal:
            placement = replace(placement, takes_images=takes_images)
            facts = (*files, runtime.fingerprint(), [gpu.name for gpu in gpus], placement)
            return self._rehearsal(xxh3_128_hexdigest(repr(facts).encode()), path, placement)

        rooms = [gpu.spare_bytes for gpu in gpus]
        if rooms and options.kv_type == "auto" and self._memory.kv_types.get(model) == "q8_0":
            tighter = Fitter(header, options, rehearsed).choose(less(rooms, _SETTLING_BYTES))
            options = replace(options, kv_type=tighter.placement.kv_type)
        fitter = Fitter(header, options, rehearsed)
        self.heads_problems.pop(path, None)
        try:
            fit = fitter.choose(
                rooms, heads, 0 if self._memory.had_heads.get(model, True) else _SETTLING_BYTES
            )
        except ModelError as error:
            if not heads:
                raise
            fit = fitter.choose(rooms)
            self.heads_problems[path] = str(error)
        maps_file = should_map_file(fit, psutil.virtual_memory().available)
        return replace(fit, placement=replace(fit.placement, takes_images=takes_images, maps_file=maps_file))

    def placement_for_load(self, path: Path, options: ModelOptions, gpus: Sequence[Gpu]) -> Placement:
        placement = self.plan(path, options, gpus).placement
        if gpus:
            with self._lock:
                model = fingerprint(path)
                self._memory.kv_types[model] = placement.kv_type
                if options.heads and heads_of(path):
                    self._memory.had_heads[model] = bool(placement.heads)
                self._save()
        return placement

    def _rehearsal(self, key: str, path: Path, placement: Placement) -> Rehearsal:
        with self._lock:
            if key not in self._memory.rehearsals:
                self._memory.rehearsals[key] = rehearse(path, placement)
                self._save()
            return self._memory.rehearsals[key]

    def _save(self) -> None:
        for entries in (self._memory.rehearsals, self._memory.kv_types, self._memory.had_heads):
            for key in list(entries)[:-_MAX_REMEMBERED]:
                del entries[key]
        with suppress(OSError):  # the next run only has to rehearse again
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.touch(0o600)
            self._file.write_bytes(msgspec.json.encode(self._memory))
