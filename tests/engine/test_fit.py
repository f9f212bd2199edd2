from dataclasses import replace

import gguf
import numpy as np
import pytest

from engine.chat import ModelOptions, Placement
from engine.commands import Unload
from engine.errors import OutOfMemoryError
from engine.events import Footprint, Loaded
from engine.loading import fit
from engine.loading import load as loading
from engine.native import library
from engine.native.header import Header
from tests.addons import write_lora
from tests.models import FAMILIES, prose, write_model
from tests.rig import chat
from tests.shapes import Shape

GB = 10**9
MEDIUM = Shape(layers=6, width=256, ffn=512, heads=4, kv_heads=2)


def planned(free_gb, weights_gb, experts_gb=0, **options):
    """A model of 32 layers whose context takes 3.5 GB at 32,768 tokens."""
    values = {"x.block_count": 32, "x.context_length": 131_072, "x.expert_count": 8 * bool(experts_gb)}

    def foretell(placement):
        share = placement.gpu_layers / 33
        experts = experts_gb * max(0, min(share, 1 - placement.ram_expert_layers / 32))
        return Footprint(round(GB * (share * (weights_gb + 3.5 * placement.context / 32768) + experts)), 0)

    header = Header(values | {"general.architecture": "x"}, {})
    return fit.choose(header, ModelOptions(**options), free_gb and free_gb * GB, foretell)


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (planned(24, 8.5), Placement(32768, 33)),
        (planned(10, 8.5), Placement(8192, 33)),
        (planned(10, 8.5, context=32768), Placement(32768, 26)),
        (planned(8, 16), Placement(8192, 14)),
        (planned(8, 2, experts_gb=16), Placement(8192, 33, 23)),
        (planned(0.4, 8.5), Placement(8192, 0)),
        (planned(None, 8.5), Placement(16384, 0)),
    ],
)
def test_the_plan_fits(plan, expected):
    assert plan.placement == expected
    assert plan.footprint.gpu_bytes <= (plan.gpu_room_bytes or 0)


def test_an_override_is_kept_and_seen_not_to_fit():
    plan = planned(10, 8.5, context=32768, gpu_layers=99)
    assert (plan.placement, plan.footprint.gpu_bytes > plan.gpu_room_bytes) == (Placement(32768, 33), True)


@pytest.mark.parametrize("kv_type", ["f16", "q8_0"])
@pytest.mark.parametrize("kind", [*FAMILIES, "experts"])
@pytest.mark.state
def test_the_estimate_is_within_a_tenth_of_what_is_allocated(rig, tmp_path, kind, kv_type):
    experts = 4 * (kind == "experts")
    path = write_model(
        tmp_path / "m.gguf", "attention" if experts else kind, shape=replace(MEDIUM, experts=experts)
    )
    engine = rig(path, ModelOptions(context=16384, kv_type=kv_type, ram_expert_layers=experts))
    foretold, taken = loading.plan(path, engine.options).footprint, engine.model.info.footprint
    side = "gpu_bytes" if library.gpus() else "ram_bytes"
    assert getattr(foretold, side) == pytest.approx(getattr(taken, side), rel=0.1)
    assert getattr(taken, side) > 2**20
    assert engine.say(chat(), "a").stats.written_tokens == 4


def test_a_failed_allocation_steps_down_and_says_so(rig, monkeypatch):
    real = loading.Model

    def cramped(path, request, placement, *rest):
        if placement.context > 10_000:
            raise OutOfMemoryError("no room")
        return real(path, request, placement, *rest)

    monkeypatch.setattr(loading, "Model", cramped)
    engine = rig(options=ModelOptions(context=32768))
    note = next(event.note for event in engine.events if isinstance(event, Loaded))
    assert ("Memory ran out" in note, "8,192 tokens" in note, engine.model.context.size) == (True, True, 8192)


def test_chats_are_warm_after_an_unload_even_without_the_disk(rig, family):
    engine = rig(family, disk_mib=0)
    conversation = engine.say(chat(), prose(500, 0)).chat
    engine.do(Unload())
    assert engine.model is None
    engine.load(engine.path)
    assert engine.say(conversation, "a").evaluated < 32


def test_a_split_model_opens_by_any_part(rig, tmp_path):
    write_model(tmp_path / "split.gguf", "attention", split_max_tensors=15)
    parts = sorted(tmp_path.glob("split-*.gguf"))
    engine, whole = rig(parts[1]), rig()
    assert (len(parts), engine.model.info.name) == (3, "split")
    np.testing.assert_array_equal(engine.say(chat(), "a").logits, whole.say(chat(), "a").logits)
    parts[2].unlink()
    engine.load(parts[0])
    assert parts[2].name in engine.failures[0].message


def test_files_that_cannot_chat_name_the_cause(rig, upstream, tmp_path):
    unknown = gguf.GGUFWriter(tmp_path / "future.gguf", "future")
    unknown.add_block_count(2)
    unknown.write_header_to_file()
    unknown.write_kv_data_to_file()
    unknown.close()
    causes = {
        upstream
        / "ggml-vocab-bert-bge.gguf": "ggml-vocab-bert-bge.gguf cannot chat: it is an embedding model",
        write_lora(tmp_path / "lora.gguf"): "lora.gguf cannot chat: it is an add-on",
        tmp_path / "future.gguf": "future.gguf: unknown model architecture",
    }
    engine = rig()
    for path, cause in causes.items():
        engine.load(path)
        assert cause in engine.failures[-1].message
