"""From a request to a loaded model: plan the fit, and step down if memory still runs out."""

from collections.abc import Callable
from pathlib import Path

from cache.cache import Cache
from engine.commands import Load
from engine.errors import OutOfMemoryError
from engine.loading.fit import step_down
from engine.loading.planner import Planner, chat_header
from engine.model import Model
from engine.native import runtime
from engine.observer import Observer


def load_model(
    path: Path,
    request: Load,
    planner: Planner,
    cache: Cache,
    observer: Observer,
    proceed: Callable[[float], bool],
) -> Model:
    header = chat_header(path)
    gpus = runtime.gpus()
    planned = planner.placement_for_load(path, request.options, gpus)
    placement = planned
    while True:
        try:
            model = Model(path, request, placement, cache, observer, proceed)
            break
        except OutOfMemoryError:
            if (smaller := step_down(header, placement)) is None:
                raise
            placement = smaller
    if problem := planner.heads_problems.get(path):
        model.notes.append(f"{model.info.name} was loaded without its prediction heads. {problem}")
    where = placement.describe(header.layers)
    if placement != planned:
        model.notes.append(f"Memory ran out, so {model.info.name} was loaded with less: {where}.")
    elif gpus and request.options.gpu_layers < 0 and placement.gpu_layers < header.layers:
        model.notes.append(f"{model.info.name} does not fit the card's free memory: {where}.")
    return model
