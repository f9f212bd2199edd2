import os
import threading
from dataclasses import replace
from functools import cache

import gguf
import numpy as np
import pytest

from cache.settings import MIB
from engine.chat import MAX_SEQUENCES, ModelOptions, Placement
from engine.commands import Plan, Unload
from engine.errors import OutOfMemoryError
from engine.events import Fit, Footprint, Gpu, Loaded, Planned
from engine.loading import load, planner
from engine.loading.fit import step_down
from engine.loading.planner import Planner, should_map_file
from engine.native import runtime
from engine.native.header import read_header
from tests.addons import write_hollow_model, write_lora
from tests.heads import KINDS, write_with_heads
from tests.models import FAMILIES, prose, write_model
from tests.rig import ROUNDING, chat
from tests.shapes import REAL_SHAPES, TINY, Shape

MEDIUM = Shape(layers=6, width=256, ffn=512, heads=4, kv_heads=2)


@pytest.fixture(scope="module")
def real_shape(tmp_path_factory):
    if os.name == "nt":
        pytest.skip("Windows would write out the gigabytes that a hollow file leaves empty")

    @cache
    def write(name):
        folder = tmp_path_factory.mktemp("hollow")
        model, _, heads = name.partition(" with ")
        if heads:
            return write_with_heads(folder / f"{model}.gguf", "inside", REAL_SHAPES[model][1])
        return write_hollow_model(folder, name)

    return write


@pytest.fixture(scope="module")
def planned(real_shape, tmp_path_factory):
    remembering = Planner(tmp_path_factory.mktemp("plans") / "plans.json")

    def plan(name, *free_mib, **options):
        return remembering.plan(real_shape(name), ModelOptions(**options), cards(*free_mib))

    return plan


def cards(*free_mib):
    return [Gpu("Card", free * MIB, 24576 * MIB) for free in free_mib]


def leaves_a_gibibyte(fit, *free_mib):
    pairs = zip(fit.footprint.card_bytes, free_mib, strict=True)
    return all(size == 0 or size + 1024 * MIB <= free * MIB for size, free in pairs)


def test_qwen_9b_with_its_projector_on_an_8_gb_card(planned, real_shape):
    fit = planned("qwen-9b", 7090)
    assert real_shape("qwen-9b").stat().st_size == pytest.approx(5418 * MIB, rel=0.02)
    assert (fit.placement.gpu_layers, fit.placement.takes_images) == (33, True)
    assert fit.placement.context >= 16384
    assert leaves_a_gibibyte(fit, 7090)


def test_qwen_35b_on_a_16_gb_card_moves_experts_and_keeps_its_context(planned):
    fit = planned("qwen-35b-a3b", 15100)
    assert (fit.placement.gpu_layers, fit.placement.context, fit.placement.kv_type) == (41, 32768, "f16")
    assert leaves_a_gibibyte(fit, 15100)
    one_fewer = planned(
        "qwen-35b-a3b", 15100, ram_expert_layers=fit.placement.ram_expert_layers - 1, kv_type="f16"
    )
    assert one_fewer.placement.context < 32768


def test_with_less_room_precision_goes_first_then_context_then_layers(planned):
    steps = []
    for free_mib in range(9000, 1000, -50):
        fit = planned("qwen-9b", free_mib)
        assert leaves_a_gibibyte(fit, free_mib)
        steps.append((fit.placement.gpu_layers, fit.placement.context, fit.placement.kv_type))
    steps = list(dict.fromkeys(steps))
    assert steps[:3] == [(33, 32768, "f16"), (33, 32768, "q8_0"), (33, 24576, "q8_0")]
    assert [step[0] for step in steps] == sorted((step[0] for step in steps), reverse=True)
    assert {context for layers, context, _ in steps if layers < 33} == {16384}
    assert steps[-1] == (0, 16384, "f16")


@pytest.mark.parametrize(
    "free_mib", [(11000, 11000), (15000, 7000), (7000, 15000), (7090, 7090, 7090), (23000, 900)]
)
def test_each_of_several_cards_is_fitted(planned, free_mib):
    fit = planned("qwen-27b", *free_mib)
    assert sum(fit.placement.layers_by_card) == fit.placement.gpu_layers == 65
    assert leaves_a_gibibyte(fit, *free_mib)


def test_a_model_that_fits_one_card_leaves_the_other_alone(planned):
    fit = planned("qwen-9b", 5000, 23000)
    assert (fit.placement.layers_by_card, fit.footprint.card_bytes[0]) == ((0, 33), 0)


def test_an_override_is_kept_and_seen_not_to_fit(planned):
    fit = planned("qwen-27b", 7000, 7000, context=32768, gpu_layers=99, kv_type="f16")
    assert (fit.placement.context, fit.placement.gpu_layers, fit.placement.kv_type) == (32768, 65, "f16")
    assert not fit.fits_the_cards
    assert fit.footprint.card_bytes[0] == pytest.approx(fit.footprint.card_bytes[1], rel=0.1)


def essentials(fit):
    placement = fit.placement
    return placement.context, placement.kv_type, placement.gpu_layers, placement.ram_expert_layers


@pytest.mark.parametrize("name", REAL_SHAPES)
def test_more_sequences_cost_no_context_and_no_layer(planned, name):
    counts = set()
    for free_mib in range(5000, 32000, 300):
        fit = planned(name, free_mib)
        assert essentials(fit) == essentials(planned(name, free_mib, sequences=1))
        assert leaves_a_gibibyte(fit, free_mib)
        counts.add(fit.placement.sequences)
    assert {1, 4, MAX_SEQUENCES} <= counts


def test_there_is_one_sequence_where_the_card_has_no_room_for_more(planned):
    taken_mib = planned("qwen-9b", 23000, sequences=1).footprint.gpu_bytes // MIB
    placement = planned("qwen-9b", 1024 + taken_mib + 10).placement
    assert (placement.sequences, placement.context, placement.kv_type) == (1, 32768, "f16")


def test_a_chosen_number_of_sequences_is_kept_at_the_cost_of_the_rest(planned):
    assert planned("qwen-9b", 23000, sequences=3).placement.sequences == 3
    assert planned("qwen-9b", 23000, sequences=99).placement.sequences == MAX_SEQUENCES
    cramped = planned("qwen-9b", 7090, sequences=8)
    assert (cramped.placement.sequences, leaves_a_gibibyte(cramped, 7090)) == (8, True)
    assert essentials(cramped) != essentials(planned("qwen-9b", 7090))


def test_heads_cost_no_context_and_no_layer_and_come_before_sequences(planned):
    steps = []
    for free_mib in range(9000, 7000, -25):
        fit = planned("qwen-9b with heads", free_mib)
        without = planned("qwen-9b with heads", free_mib, heads=0)
        assert essentials(fit) == essentials(without)
        assert (leaves_a_gibibyte(fit, free_mib), without.placement.heads) == (True, "")
        if (fit.placement.context, fit.placement.kv_type) == (32768, "f16"):
            steps.append((bool(fit.placement.heads), fit.placement.sequences))
    steps = list(dict.fromkeys(steps))
    assert steps[:5] == [(True, 8), (True, 6), (True, 4), (True, 2), (True, 1)]
    assert steps[-1] == (False, 1)


def test_heads_that_are_insisted_on_are_given_room(planned):
    fit = planned("qwen-35b-a3b with heads", 15100, heads=1)
    usual = planned("qwen-35b-a3b with heads", 15100)
    assert (bool(fit.placement.heads), usual.placement.heads) == (True, "")
    assert fit.placement.ram_expert_layers > usual.placement.ram_expert_layers
    assert leaves_a_gibibyte(fit, 15100)


def test_heads_that_were_left_out_return_only_with_room_to_spare(real_shape, planned, tmp_path):
    path, file = real_shape("qwen-9b with heads"), tmp_path / "plans.json"
    enough = 1025 + planned("qwen-9b with heads", 23000, sequences=1).footprint.gpu_bytes // MIB
    loads = [enough - 20, enough + 20, enough + 600, enough + 20]
    placements = [Planner(file).placement_for_load(path, ModelOptions(), cards(free)) for free in loads]
    assert [bool(placement.heads) for placement in placements] == [False, False, True, True]


def test_when_memory_runs_out_sequences_go_first_and_then_heads(tiny):
    header = read_header(tiny())
    fewer = step_down(header, Placement(32768, 5, sequences=4, heads="heads.gguf"))
    assert fewer == Placement(32768, 5, heads="heads.gguf")
    assert step_down(header, fewer) == Placement(32768, 5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.state
def test_the_estimate_of_heads_is_within_a_tenth_of_what_they_take(rig, tmp_path, kind):
    path = write_with_heads(tmp_path / "m.gguf", kind, replace(TINY, ffn=2048))
    side = "gpu_bytes" if runtime.gpus() else "ram_bytes"
    foretold, taken = [], []
    for heads in (0, 1):
        engine = rig(path, ModelOptions(context=16384, heads=heads), sequences=2)
        plan = Planner(tmp_path / "plans.json").plan(path, engine.options, runtime.gpus())
        foretold.append(getattr(plan.footprint, side))
        taken.append(getattr(engine.model.info.footprint, side))
    assert foretold[1] - foretold[0] == pytest.approx(taken[1] - taken[0], rel=0.1)
    assert taken[1] - taken[0] > 2**20


def test_a_plan_is_remembered_across_a_restart(real_shape, tmp_path, monkeypatch):
    path, file = real_shape("qwen-9b"), tmp_path / "plans.json"
    first = Planner(file).plan(path, ModelOptions(), cards(9000))
    monkeypatch.setattr(planner, "rehearse", None)
    assert Planner(file).plan(path, ModelOptions(), cards(9000)) == first
    assert Planner(file).plan(path, ModelOptions(), cards(12000)).room_bytes != first.room_bytes


def test_a_little_more_free_memory_does_not_turn_the_cache_cold(real_shape, planned, tmp_path):
    path, file = real_shape("qwen-9b"), tmp_path / "plans.json"
    enough = next(
        free for free in range(7000, 9000, 20) if planned("qwen-9b", free).placement.kv_type == "f16"
    )
    loads = [enough - 20, enough + 20, enough + 600, enough + 20]
    types = [Planner(file).placement_for_load(path, ModelOptions(), cards(free)).kv_type for free in loads]
    assert types == ["q8_0", "q8_0", "f16", "f16"]


def test_a_reply_goes_on_while_a_plan_is_made(rig, tiny, monkeypatch):
    engine, answered, rehearse = rig(), threading.Event(), planner.rehearse
    monkeypatch.setattr(planner, "rehearse", lambda *given: answered.wait(60) and rehearse(*given))
    engine.do(Plan("plan", str(tiny("hybrid")), ModelOptions()))
    assert engine.say(chat(), "a").stats.written_tokens == 4
    assert not any(isinstance(event, Planned) for event in engine.events)
    answered.set()
    engine.close()
    assert [event.id for event in engine.events if isinstance(event, Planned)] == ["plan"]


@pytest.mark.parametrize(
    ("platform", "layers", "ram_experts", "free_ram", "is_mapped"),
    [
        ("win32", 33, 0, 9, False),
        ("win32", 0, 0, 9, True),
        ("win32", 33, 20, 1, True),
        ("linux", 33, 0, 9, True),
        ("linux", 33, 20, 9, False),
    ],
)
def test_when_the_file_is_mapped(platform, layers, ram_experts, free_ram, is_mapped):
    fit = Fit(Placement(8192, layers, ram_experts), 33, Footprint((5,), 2), (6,))
    assert should_map_file(fit, free_ram, platform) == is_mapped


@pytest.mark.state
def test_a_file_that_is_not_mapped_answers_the_same(rig, monkeypatch):
    mapped, choose = rig(), Planner.placement_for_load
    monkeypatch.setattr(
        Planner, "placement_for_load", lambda *given: replace(choose(*given), maps_file=False)
    )
    copied = rig()
    assert "load_mode = none" in "".join(copied.model.context.weights.log.lines)
    np.testing.assert_array_equal(copied.say(chat(), "a").logits, mapped.say(chat(), "a").logits)


@pytest.mark.parametrize("kv_type", ["f16", "q8_0"])
@pytest.mark.parametrize("kind", [*FAMILIES, "experts"])
@pytest.mark.state
def test_the_estimate_is_within_a_tenth_of_what_is_allocated(rig, tmp_path, kind, kv_type):
    experts = 4 * (kind == "experts")
    path = write_model(
        tmp_path / "m.gguf", "attention" if experts else kind, shape=replace(MEDIUM, experts=experts)
    )
    engine = rig(path, ModelOptions(context=16384, kv_type=kv_type, ram_expert_layers=experts))
    foretold = Planner(tmp_path / "plans.json").plan(path, engine.options, runtime.gpus()).footprint
    taken = engine.model.info.footprint
    side = "gpu_bytes" if runtime.gpus() else "ram_bytes"
    assert getattr(foretold, side) == pytest.approx(getattr(taken, side), rel=0.1)
    assert getattr(taken, side) > 2**20
    assert engine.say(chat(), "a").stats.written_tokens == 4


@pytest.mark.skipif(len(runtime.devices()) != 2, reason="needs two cards")
@pytest.mark.parametrize("spare_mib", [(80, 90), (20, 400)])
def test_two_cards_each_take_what_was_planned_for_them(rig, tmp_path, monkeypatch, spare_mib):
    path = write_model(tmp_path / "m.gguf", "hybrid", shape=replace(MEDIUM, layers=12, ffn=2048))
    on_any = rig(path, ModelOptions(context=2048))
    monkeypatch.setattr(runtime, "gpus", lambda: cards(*(1024 + spare for spare in spare_mib)))
    engine = rig(path, ModelOptions(context=2048))
    planned = Planner(tmp_path / "plans.json").plan(path, engine.options, runtime.gpus())
    assert engine.model.info.footprint.card_bytes == pytest.approx(planned.footprint.card_bytes, rel=0.15)
    assert planned.fits_the_cards
    assert engine.model.context.placement.gpu_layers == 13
    np.testing.assert_allclose(
        engine.say(chat(), "a").logits[0], on_any.say(chat(), "a").logits[0], atol=ROUNDING
    )


def test_a_failed_allocation_steps_down_and_says_so(rig, monkeypatch):
    real = load.Model

    def cramped(path, request, placement, *rest):
        if placement.context > 10_000:
            raise OutOfMemoryError("no room")
        return real(path, request, placement, *rest)

    monkeypatch.setattr(load, "Model", cramped)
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
