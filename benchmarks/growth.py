"""Whether costs stay flat as the cache, the number of prompts and a message grow. Takes about a minute.

Each figure is given at the usual size and at ten times, as a ratio to another from the same run.
"""

import argparse
import gc
import random
import time
from contextlib import closing
from dataclasses import dataclass, field
from statistics import median

import numpy as np
import psutil

from benchmarks.subjects import ask, subject
from cache.settings import MIB
from cache.spans import Entry, Mark
from engine.chat import ModelOptions
from engine.commands import Estimate, Generate, Pin
from engine.events import Estimated, Failed
from engine.messages import Image
from tests.addons import picture, write_projector
from tests.models import prose, write_model
from tests.rig import Rig, chat, extend, question_with, turn

OPTIONS = ModelOptions(context=8192, threads=1)
ROUNDS = 11
REQUESTS = 20


@dataclass
class Zeros:
    """Stands in for the model while the cache is filled, which real replies would take minutes to do."""

    checkpoints: dict = field(default_factory=dict)

    def span_bytes(self, tokens):
        return tokens

    def cut(self, start, end):
        return np.zeros(end - start, np.uint8)


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def fill(rig, count):
    """With conversations of a question and a reply, which begin as the measured requests do."""
    prompter = rig.model.prompter
    cache = rig.engine.cache
    for number in range(count):
        symbols = prompter.build(extend(chat(), turn("user", prose(24, f"stored {number}")))).symbols
        marks = [Mark(f"question {number}", len(symbols) - 4), Mark(f"reply {number}", len(symbols))]
        list(cache.save(Entry.of(rig.model.identity, "Stored", symbols, marks), Zeros()))


def one_round(rig, number):
    """A start, a return to a chat that is on disk, new requests, and keystrokes. Medians, in seconds."""
    stored, _ = ask(rig, chat(), prose(300, f"return {number}"), max_tokens=2)
    rig.close()
    start = seconds(rig.start)
    assert ask(rig, stored, "a river", max_tokens=2)[1].reused_tokens >= 300
    questions = [prose(24, f"{number} {index}") for index in range(REQUESTS)]
    requests = [seconds(ask, rig, chat(), question, 2) for question in questions]
    drafts = [turn("user", prose(24, number)[: 40 + index]) for index in range(REQUESTS)]
    keystrokes = [seconds(rig.do, Estimate("draft", chat(), draft)) for draft in drafts]
    return {"start": start, "request": median(requests), "keystroke": median(keystrokes)}


def conversations(model, folder, usual):
    """The caches take turns, so that a busy moment of the machine falls on all of them."""
    rigs = {count: Rig(model, folder / f"cache-{count}", OPTIONS) for count in (0, usual, 10 * usual)}
    for count, rig in rigs.items():
        fill(rig, count)
    rounds = {count: [] for count in rigs}
    for number in range(ROUNDS):
        rigs[0].engine.cache.disk.clear()
        for count, rig in rigs.items():
            rounds[count].append(one_round(rig, number))
    for name in rounds[0][0]:
        times = {count: median(each[name] for each in rounds[count]) for count in rigs}
        ratios = [f"{times[count] / times[0]:.2f} times with {count:,}" for count in list(rigs)[1:]]
        print(f"A {name}: {1000 * times[0]:.2f} ms with an empty cache, {', '.join(ratios)}", flush=True)
    for rig in rigs.values():
        rig.close()


def memory(rig, name, usual, draft_of):
    """Each is estimated as a draft, which fills every memo and stores nothing in the cache."""
    resident = {}
    for count in range(10 * usual + 1):
        rig.events.clear()
        rig.do(Estimate("draft", chat(), draft_of(count)))
        if count in (0, usual, 10 * usual):
            gc.collect()
            resident[count] = psutil.Process().memory_info().rss / MIB
    later = [f"{mib / resident[0]:.2f} times after {count:,}" for count, mib in resident.items() if count]
    print(f"Memory, {name}: {resident[0]:.0f} MiB after one, {', '.join(later)}", flush=True)


def refusals(rig, usual):
    ways = {
        "send": lambda message: Generate("huge", extend(chat(), message)),
        "draft": lambda message: Estimate("huge", chat(), message),
        "pin": lambda message: Pin("huge", extend(chat(), message), new=True),
    }
    dice = np.random.default_rng(0)
    for way, command in ways.items():
        times = []
        for size in (usual, 10 * usual):
            text = dice.integers(0x4E00, 0x9FA5, size, np.uint16).tobytes().decode("utf-16-le")
            rig.events.clear()
            times.append(seconds(rig.do, command(turn("user", text))))
            (verdict,) = [event for event in rig.events if isinstance(event, Failed | Estimated)]
            assert verdict.refused if isinstance(verdict, Failed) else not verdict.fits
        print(
            f"Refusing a {way}: {1000 * times[0]:.0f} ms for {usual:,} Chinese characters, "
            f"{times[1] / times[0]:.2f} times for {10 * usual:,}",
            flush=True,
        )


def new_prompt(seed):
    return turn("user", random.Random(seed).randbytes(13_500).hex(" ", 4))


def new_image(seed):
    """Of a mebibyte, as a photo is. Decoders ignore what follows the picture."""
    return question_with(Image(picture(seed) + random.Random(seed).randbytes(MIB)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=1_500)
    parser.add_argument("--prompts", type=int, default=300)
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--characters", type=int, default=800_000)
    arguments = parser.parse_args()
    with subject("") as (_, folder):
        model = write_model(folder / "model.gguf", "attention")
        projector = str(write_projector(folder / "mmproj.gguf", "gemma3"))
        with closing(Rig(model, folder / "cache", ModelOptions(context=8192, projector=projector))) as rig:
            memory(rig, "prompts of 30 kB", arguments.prompts, new_prompt)
            memory(rig, "images", arguments.images, new_image)
            refusals(rig, arguments.characters)
        (folder / "mmproj.gguf").unlink()
        conversations(model, folder, arguments.conversations)
