"""The RAM tier's policy, seen through the real engine."""

import numpy as np
import pytest

from cache.report import SkipReason
from engine.chat import ModelOptions
from engine.commands import Forget
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, start_from, turn, upto

LONG = ModelOptions(context=20_000)
NEW, SLACK = 20, 32

# The figures mean the same with several sequences, but a chat that is still resident needs no restore.
pytestmark = pytest.mark.parametrize("sequences", [1, 8])


def long_then_three_short(engine):
    long = engine.say(chat(title="Long"), prose(19_000, "long")).chat
    for index in range(3):
        engine.say(chat(title="Quick question"), prose(690, index))
    return engine.say(long, prose(NEW, "again"), max_tokens=25)


def test_short_conversations_evict_a_long_one(rig):
    engine = rig(options=LONG, slots=2, disk_mib=0)
    revisit = long_then_three_short(engine)
    assert revisit.evaluated > 19_000
    assert (revisit.stats.miss, engine.report.counts.evictions) == ("evicted", 2)


def test_a_minimum_length_protects_the_long_one(rig, sequences):
    engine = rig(options=LONG, slots=2, min_tokens=12288, disk_mib=0)
    revisit = long_then_three_short(engine)
    counts = engine.report.counts
    assert revisit.evaluated <= NEW + SLACK
    assert (counts.skipped_parks, counts.evictions) == ({SkipReason.BELOW_MINIMUM: 3}, 0)
    assert counts.restores == (1 if sequences == 1 else 0)
    assert any(note.text.endswith("tokens, below the 12,288 minimum") for note in engine.report.notes)

    live = rig(options=LONG, ram_mib=0)
    expected = live.say(live.say(chat(), prose(19_000, "long")).chat, prose(NEW, "again"), max_tokens=25)
    np.testing.assert_array_equal(revisit.logits, expected.logits)


def six_branches(engine, switch_away):
    pin = engine.pin(chat(prose(2000, "manual")))
    for index in range(6):
        branch = engine.say(start_from(pin), prose(300, index)).chat
        if switch_away:
            engine.say(start_from(pin), prose(50, f"away {index}"))
        yield engine.say(branch, prose(NEW, "again"), max_tokens=25)


def test_six_branches_off_a_pin_in_three_slots(rig, sequences):
    engine = rig(slots=3, disk_mib=0)
    revisits = list(six_branches(engine, switch_away=True))
    counts = engine.report.counts
    assert all(revisit.evaluated <= NEW + SLACK for revisit in revisits)
    assert (counts.skipped_parks, counts.evictions) == ({}, 9)
    assert counts.restores == (6 if sequences == 1 else 0)
    assert [held.place for held in engine.report.held if held.pinned] == ["in RAM"]
    for revisit, expected in zip(revisits, six_branches(rig(disk_mib=0), switch_away=False), strict=True):
        np.testing.assert_allclose(revisit.logits[0], expected.logits[0], atol=ROUNDING)
        assert sequences > 1 or np.array_equal(revisit.logits, expected.logits)  # cells lie in another order


def test_a_wrong_state_fails_that_comparison(rig, monkeypatch):
    expected = next(six_branches(rig(sequences=1, disk_mib=0), switch_away=False))
    engine = rig(sequences=1, slots=3, disk_mib=0)
    cut = engine.model.pool.memory.cut

    def spoiled(*where):
        state = cut(*where)
        state[-64:] = 0
        return state

    monkeypatch.setattr(engine.model.pool.memory, "cut", spoiled)
    revisit = next(six_branches(engine, switch_away=True))
    assert revisit.evaluated <= NEW + SLACK
    assert not np.array_equal(revisit.logits, expected.logits)


@pytest.mark.parametrize(("pressure", "evictions"), [({"slots": 2}, 3), ({"ram_mib": 5}, 2)])
def test_no_pin_is_lost_under_pressure(rig, pressure, evictions):
    engine = rig(disk_mib=0, **pressure)  # a token takes 1 KiB
    outer, other = engine.pin(chat(prose(1000, "outer"))), engine.pin(chat(prose(1000, "other")))
    inner = engine.pin(engine.say(start_from(outer), prose(1000, "inner")).chat)
    through_both = engine.say(start_from(inner), prose(800, "both")).chat
    for index in range(4):
        engine.say(chat(), prose(800, index))
    assert engine.report.counts.evictions == evictions
    assert engine.say(through_both, prose(NEW, 0)).evaluated <= NEW + SLACK
    for pin in (outer, other, inner):
        assert engine.say(start_from(pin), prose(NEW, pin.id)).evaluated <= NEW + SLACK
    assert engine.report.counts.skipped_parks == {}


def test_branches_hold_their_shared_part_once(rig):
    engine = rig(disk_mib=0)
    trunk = engine.say(chat(prose(3000, "document")), prose(540, "trunk"))
    shared = len(engine.live)
    distinct = shared
    for index in range(6):
        engine.say(trunk.chat, prose(310, index))
        distinct += len(engine.live) - shared
    engine.say(chat(), "a")
    assert (shared, distinct - shared) == (pytest.approx(3560, abs=10), pytest.approx(6 * 330, abs=60))
    assert 0.99 <= engine.report.ram_bytes / (distinct * engine.model.info.token_bytes) <= 1.1


def test_one_slot_is_enough_to_alternate(rig, family):
    engine = rig(family, slots=1, disk_mib=0)
    chats = [engine.say(chat(), prose(500, index)).chat for index in range(2)]
    for index in (0, 1, 0, 1):
        answer = engine.say(chats[index], prose(NEW, index))
        chats[index] = answer.chat
        assert answer.evaluated <= NEW + SLACK


def test_a_pin_that_cannot_fit_is_refused_before_it_is_read(rig):
    engine = rig(ram_mib=1)
    before = engine.model.context.evaluated_tokens
    engine.pin(chat(prose(2000, 0), title="Manual"))
    (failure,) = engine.failures
    assert failure.refused
    assert "2.0 MiB, larger than the 1.0 MiB budget" in failure.message
    assert (engine.model.context.evaluated_tokens, engine.report.held) == (before, ())


def test_a_pin_comes_back_when_there_is_room(rig, family):
    engine = rig(family, disk_mib=0)
    pin = engine.pin(chat(prose(500, 0)))
    engine.configure(ram_mib=0)
    assert engine.report.held == ()
    engine.say(chat(), "a")
    engine.configure(ram_mib=50)
    assert engine.say(start_from(pin), prose(NEW, 1)).evaluated <= NEW + SLACK
    engine.do(Forget(frozenset({pin.id})))
    assert not any(held.pinned for held in engine.report.held)


def test_live_checkpoints_count_in_the_budget(rig):
    engine = rig("hybrid", ram_mib=1, disk_mib=0)
    conversation = extend(chat(), *(turn(("user", "assistant")[i % 2], prose(20, i)) for i in range(40)))
    for _ in range(5):
        conversation = engine.say(conversation, "a").chat
        assert engine.report.ram_bytes == engine.model.pool.residents.ram_bytes
        assert 2**17 < engine.report.ram_bytes <= 2**19
    assert engine.reply(upto(conversation, -1)).evaluated <= SLACK
