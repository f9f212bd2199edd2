"""From a request to a loaded model: check the file, plan the fit, step down if memory still runs out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from cache.cache import Cache
from engine.chat import ModelOptions
from engine.commands import Load
from engine.errors import ModelError, OutOfMemoryError
from engine.events import Fit
from engine.files import projector_of
from engine.loading import fit
from engine.model import Model
from engine.native import library
from engine.native.footprint import foretell
from engine.native.header import Header, read_header


def chat_header(path: Path) -> Header:
    header = read_header(path)
    if not header.can_chat:
        kind = header.values.get("general.type", "model")
        what = (
            "an embedding model"
            if kind == "model" and header.number("block_count")
            else "an add-on to a model"
        )
        raise ModelError(f"{path.name} cannot chat: it is {what}.")
    return header


def plan(path: Path, options: ModelOptions, reclaimable_bytes: int = 0) -> Fit:
    """`reclaimable_bytes` of the card are held by a model that this one would replace."""
    gpus, projector = library.gpus(), projector_of(path, options)
    free = sum(gpu.free_bytes for gpu in gpus) + reclaimable_bytes
    if projector and projector.exists():
        free -= projector.stat().st_size * 3 // 2  # its weights, and room to work
    return fit.choose(chat_header(path), options, free if gpus else None, partial(foretell, path, options))


def load(path: Path, request: Load, cache: Cache, proceed: Callable[[float], bool]) -> Model:
    header, options = chat_header(path), request.options
    planned = plan(path, options).placement if library.gpus() else fit.on_cpu(header, options)
    placement = planned
    while True:
        try:
            model = Model(path, request, placement, cache, proceed)
            break
        except OutOfMemoryError:
            if (smaller := fit.step_down(header, placement)) is None:
                raise
            placement = smaller
    layers = header.number("block_count") + 1
    if placement != planned:
        model.notes.append(
            f"Memory ran out, so {model.info.name} was loaded with less: {placement.describe(layers)}."
        )
    elif library.gpus() and options.gpu_layers < 0 and placement.gpu_layers < layers:
        model.notes.append(
            f"{model.info.name} does not fit the card's free memory: {placement.describe(layers)}."
        )
    return model
