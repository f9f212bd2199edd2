"""The process's RAM beyond the model, while ten times the budget is parked."""

import argparse
import threading
import time
from itertools import count

import psutil

from benchmarks.subjects import ask, subject
from cache.settings import MIB
from engine.chat import ModelOptions
from tests.models import FAMILIES, prose, write_model
from tests.rig import Rig, chat
from tests.shapes import Shape

# Quick to run, with the state of a much larger model.
STATEFUL = Shape(layers=8, width=32, heads=8, kv_heads=8, head=128, window=256)
STATEFUL_RECURRENT = Shape(layers=16, width=128, head=2048)


def measure(family, folder, budget_mib):
    shape = STATEFUL_RECURRENT if family == "recurrent" else STATEFUL
    path = write_model(folder / "model.gguf", family, shape=shape)
    rig = Rig(
        path,
        folder / "cache",
        ModelOptions(context=2048, threads=1),
        ram_mib=0,
        slots=10_000,
        disk_mib=4 * budget_mib,
    )
    ask(rig, chat(), prose(40 if family == "recurrent" else 1900, "touch every buffer"))
    process = psutil.Process()
    done = threading.Event()
    peak = base = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.is_set():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.002)

    threading.Thread(target=watch).start()
    rig.configure(ram_mib=budget_mib)
    parked = {}
    for index in count():
        conversation = chat()
        for turn in range(1 + index % 3):
            tokens = 10 if family == "recurrent" else 100 + index * 37 % 400
            conversation, _ = ask(rig, conversation, prose(tokens, f"{index} {turn}"), max_tokens=2)
        parked |= {held.id: held.bytes for held in rig.report.held if held.place == "in RAM"}
        if sum(parked.values()) > 10 * budget_mib * MIB:
            break
    done.set()
    rig.close()
    print(f"{family}: {len(parked)} parked, peak {(peak - base) / MIB / budget_mib:.2f} of {budget_mib} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--budget-mib", type=int, default=256)
    arguments = parser.parse_args()
    with subject("") as (_, folder):
        measure(arguments.family, folder, arguments.budget_mib)
