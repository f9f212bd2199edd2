"""The models that the benchmarks run on."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np

from engine.chat import STARTER, Sampling
from engine.commands import Generate
from engine.events import Delta, Finished
from engine.messages import Message
from engine.sources.starter import ensure_starter
from tests.models import FAMILIES, write_model
from tests.rig import extend, turn
from tests.shapes import Shape

DOWNLOADS = Path(__file__).parent.parent / "build" / "downloads"
# 1.6 billion parameters in f16, with the 112 KiB of state a token that a model of this depth has.
LARGE = Shape(layers=28, width=2048, ffn=7168, heads=16, kv_heads=8, head=128, window=1024, dtype=np.float16)
MODEL_HELP = f"a GGUF file, '{STARTER}', or a family ({', '.join(FAMILIES)}) for a large random model"


@contextmanager
def subject(model):
    """The model's file, and a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if model == STARTER:
            yield ensure_starter(DOWNLOADS, lambda label, fraction: True), folder
        elif model in FAMILIES:
            yield write_model(folder / f"{model}.gguf", model, shape=LARGE), folder
        else:
            yield Path(model), folder


def ask(rig, chat, text, max_tokens=16):
    """The chat with its reply, and the reply's figures. It is written plainly, without speculation."""
    sampling = Sampling(temperature=0, max_tokens=max_tokens)
    request = Generate(uuid4().hex, extend(chat, turn("user", text)), sampling, speculates=False)
    rig.events.clear()
    rig.do(request)
    rig.seen.logits.clear()  # or they would count towards the memory that is measured
    answer = "".join(event.answer for event in rig.events if isinstance(event, Delta))
    stats = next(event.stats for event in rig.events if isinstance(event, Finished))
    return extend(request.chat, Message.of(request.id, "assistant", answer)), stats
