"""The plan for models of real shape on cards with so much free, and the time that planning takes."""

import time

from benchmarks.subjects import subject
from cache.settings import MIB
from engine.chat import ModelOptions
from engine.events import Gpu
from engine.loading.planner import Planner
from tests.addons import write_hollow_model

CASES = [
    ("qwen-9b", [7090]),
    ("qwen-35b-a3b", [15100]),
    ("qwen-35b-a3b", [7090]),
    ("qwen-27b", [23000]),
    ("qwen-27b", [15100]),
    ("qwen-27b", [11100, 11100]),
]

if __name__ == "__main__":
    with subject("") as (_, folder):
        for index, (name, free_mib) in enumerate(CASES):
            path = write_hollow_model(folder / str(index), name)
            gpus = [Gpu("Card", free * MIB, free * MIB) for free in free_mib]
            milliseconds = []
            for _ in range(2):
                began = time.perf_counter()
                fit = Planner(path.with_name("plans.json")).plan(path, ModelOptions(), gpus)
                milliseconds.append(round(1000 * (time.perf_counter() - began)))
            taken = [size // MIB for size in fit.footprint.card_bytes]
            print(f"{name}, {free_mib} MiB free: {fit.placement.describe(fit.layers)}; takes {taken} MiB")
            print("  planned in {} ms, and again in {} ms".format(*milliseconds))
