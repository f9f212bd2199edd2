"""What a revisit reads, on every model family, counted in tokens that llama.cpp evaluated."""

from dataclasses import replace

import numpy as np
import pytest

from engine.chat import ModelOptions
from engine.native.memory import SnapshotMemory, SpanMemory
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, start_from, turn, upto
from tests.shapes import WINDOW

SLACK = 32
NEW = 20

pytestmark = pytest.mark.parametrize("sequences", [1])  # so that each return to a chat is a restore


def long_chat(engine, turns, tokens=150):
    conversation = chat(prose(200, "system"))
    for index in range(turns):
        conversation = engine.say(conversation, prose(tokens, index), max_tokens=40).chat
    return conversation


@pytest.mark.state
def test_the_way_of_keeping_state_fits_the_model(rig, family, request):
    whole = request.node.callspec.params["family"] in ("recurrent", "snapshots")
    assert isinstance(rig(family).model.pool.memory, SnapshotMemory if whole else SpanMemory)


@pytest.mark.parametrize("kv_type", ["f16", "q8_0", "q4_0"])
def test_six_branches_read_only_their_new_messages(rig, family, kv_type):
    engine = rig(family, ModelOptions(context=4096, kv_type=kv_type))
    trunk = engine.say(chat(prose(900, "document")), prose(100, "trunk")).chat
    branches = [engine.say(trunk, prose(100, index), max_tokens=40).chat for index in range(6)]
    revisits = [engine.say(branch, prose(NEW, "more")) for branch in branches]
    assert all(NEW <= revisit.evaluated <= NEW + SLACK for revisit in revisits)
    assert all(revisit.stats.read_tokens == revisit.evaluated for revisit in revisits)
    assert all(revisit.stats.miss is None for revisit in revisits)


@pytest.mark.parametrize("kv_type", ["f16", "q8_0"])
@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.state
def test_a_restore_is_the_same_computation_as_staying_live(rig, family, kv_type, restart):
    options = ModelOptions(context=4096, kv_type=kv_type)
    stayed, left = rig(family, options), rig(family, options)
    expected = stayed.say(long_chat(stayed, 4), "a river", max_tokens=25)
    conversation = long_chat(left, 4)
    left.say(chat(), prose(700, "elsewhere"))
    if restart:
        left.restart()
    restored = left.say(conversation, "a river", max_tokens=25)
    assert left.report.counts.restores == 1
    if family == "window":  # its cells come back in another order
        np.testing.assert_allclose(restored.logits[0], expected.logits[0], atol=ROUNDING)
    else:
        np.testing.assert_array_equal(restored.logits, expected.logits)


@pytest.mark.state
def test_a_branch_from_turn_three_of_eight_and_the_return(rig, family):
    engine = rig(family)
    conversation = long_chat(engine, 8)
    assert engine.say(upto(conversation, 7), prose(NEW, "branch")).evaluated <= NEW + SLACK
    assert engine.say(conversation, prose(NEW, "return")).evaluated <= NEW + SLACK


@pytest.mark.state
def test_every_earlier_turn_can_be_edited_after_a_restart(rig, family):
    engine, uncached = rig(family), rig(family, ram_mib=0)
    conversation = long_chat(engine, 4, tokens=3 * WINDOW)
    engine.restart()
    for index, original in list(enumerate(conversation.messages))[1:]:
        edited = extend(upto(conversation, index), turn(original.role, prose(NEW, f"edit {index}")))
        if original.role == "assistant":
            edited = extend(edited, turn("user", "a"))
        answer = engine.reply(edited)
        uncached.empty_the_context()
        assert answer.evaluated <= NEW + SLACK
        np.testing.assert_allclose(answer.logits[0], uncached.reply(edited).logits[0], atol=ROUNDING)


def test_a_revisit_and_a_regeneration_after_a_restart(rig, family):
    engine = rig(family)
    conversation = engine.say(chat(), prose(6000, 0), max_tokens=60).chat
    assert engine.reply(upto(conversation, -1)).evaluated <= SLACK
    engine.restart()
    assert engine.reply(upto(conversation, -1)).evaluated <= SLACK
    engine.restart()
    assert engine.say(conversation, prose(NEW, 1)).evaluated <= NEW + SLACK


@pytest.mark.state
def test_regenerating_needs_no_cache(rig, family):
    engine = rig(family, ram_mib=0)
    assert engine.reply(upto(long_chat(engine, 3, tokens=400), -1)).evaluated <= SLACK


@pytest.mark.state
def test_a_pin_outlasts_eviction_and_a_restart(rig, family):
    engine = rig(family, slots=1)
    pin = engine.pin(chat(prose(1000, "manual")))
    for restart in (False, True):
        for index in range(3):
            engine.say(chat(), prose(100, index))
        if restart:
            engine.restart()
        assert engine.say(start_from(pin), prose(NEW, restart)).evaluated <= NEW + SLACK


def test_pinning_part_of_the_live_chat_reads_nothing(rig, family):
    engine = rig(family)
    conversation = long_chat(engine, 4)
    before = engine.model.context.evaluated_tokens
    pin = engine.pin(upto(conversation, 5))
    assert engine.model.context.evaluated_tokens == before
    assert [held.id for held in engine.report.held if held.pinned] == [pin.id]


def test_a_swap_to_another_model_and_back_is_warm(rig, tiny, family):
    engine = rig(family)
    conversation = long_chat(engine, 3)
    engine.load(tiny(family, seed=1))
    assert engine.say(conversation, "a").stats.reused_tokens == 0
    engine.load(tiny(family))
    assert engine.say(conversation, prose(NEW, 0)).evaluated <= NEW + SLACK


def test_a_new_title_costs_nothing(rig):
    engine = rig()
    conversation = engine.say(chat(), prose(5000, 0)).chat
    assert engine.say(replace(conversation, title="Renamed"), "ok").evaluated <= SLACK


def test_a_stopped_read_is_taken_up_where_it_ended(rig, family):
    engine = rig(family)
    question = extend(chat(), turn("user", prose(4000, 0)))
    stopped = engine.reply(question, stop_after=4)
    assert (stopped.stats.ending, stopped.text) == ("stopped", "")
    assert 0 < stopped.evaluated <= 4 * engine.model.context.batch_tokens
    engine.say(chat(), "a stone")
    assert engine.reply(question).stats.reused_tokens == stopped.evaluated


def test_a_window_leaves_its_cells_out_of_spans(rig):
    assert rig("window").model.info.token_bytes < 0.6 * rig("attention").model.info.token_bytes


def test_more_spans_than_a_window_has_cells(rig):
    engine = rig("window", ModelOptions(context=16384))
    turns = [turn(("user", "assistant")[index % 2], prose(3, index)) for index in range(900)]
    conversation = engine.say(extend(chat(), *turns), "a").chat
    engine.restart()
    assert engine.say(conversation, "a").evaluated <= SLACK
