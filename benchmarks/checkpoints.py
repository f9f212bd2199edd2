"""What checkpoints cost, on a small hybrid whose budgets are scaled so that each is as dear as a real one.

Everything is counted, and nothing timed.
"""

from unittest.mock import patch

from benchmarks.subjects import subject
from cache.disk import DiskShelf
from cache.settings import MIB
from engine.chat import ModelOptions
from engine.commands import Estimate
from tests.models import prose, write_model
from tests.rig import Rig, chat, extend, turn
from tests.shapes import Shape

SHAPE = Shape(heads=1, full_attention_every=4, state=(1, 6, 128))
REAL_MIB = {"gpt-oss 20B": 3, "Qwen 9B": 50, "Qwen 27B": 150, "Gemma 4 12B": 320}


def counting(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def measure(path, folder, real_mib):
    rig = Rig(path, folder, ModelOptions(context=36_000))
    scale = rig.model.info.checkpoint_bytes / (real_mib * MIB)
    rig.configure(ram_mib=round(8192 * scale), disk_mib=round(16384 * scale))
    figures = {}
    with counting(DiskShelf, "put") as put:
        conversation = chat()
        for index in range(100):
            conversation = rig.say(conversation, prose(260, index), max_tokens=30).chat
        figures["in RAM after 100 turns"] = len(rig.live.checkpoints)
        rig.restart()
        figures["written, with the quit"] = sum(
            call.args[1].endswith("checkpoint") for call in put.mock_calls
        )
    with counting(type(rig.model.pool.memory), "checkpoint") as copy:
        draft = prose(100, "typed")
        for pause in range(1, 101):
            typed = turn("user", draft[: len(draft) * pause // 100])
            rig.do(Estimate("draft", conversation, typed, read_ahead=True))
        figures["copied in 100 pauses"] = copy.call_count
    cold = extend(chat(), *(turn(("user", "assistant")[index % 2], prose(42, index)) for index in range(62)))
    rig.seen.passes.clear()
    tokens = rig.say(cold, "a", max_tokens=1, idle=False).evaluated
    whole = -(-tokens // rig.model.context.batch_tokens)
    figures[f"batches for a cold chat that fills {whole}"] = len(rig.seen.passes)
    document = prose(3500, "document")
    reads = [rig.say(chat(), f"{document} {prose(20, index)}").evaluated for index in range(3)]
    figures["tokens read for one document with three questions"] = reads
    rig.close()
    return figures


if __name__ == "__main__":
    with subject("") as (_, folder):
        path = write_model(folder / "hybrid.gguf", "hybrid", shape=SHAPE)
        for name, real_mib in REAL_MIB.items():
            print(name, measure(path, folder / name, real_mib), flush=True)
