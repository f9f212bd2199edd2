import numpy as np
import pytest

from engine.commands import Estimate
from tests.models import prose
from tests.rig import ROUNDING, chat, turn


def typing(engine, conversation, text=""):
    """The tokens that it took."""
    before = engine.model.context.evaluated_tokens
    engine.do(Estimate("draft", conversation, turn("user", text), read_ahead=True))
    return engine.model.context.evaluated_tokens - before


def test_after_typing_nothing_is_left_to_read(rig, family):
    engine, plain = rig(family), rig(family)
    conversation = engine.say(chat(), prose(400, 0)).chat
    engine.say(chat(), prose(100, "elsewhere"))
    draft = prose(600, "pasted")
    assert typing(engine, conversation, draft) > 600
    for change in (" riv", " river old", " river", " river stone"):
        assert typing(engine, conversation, draft + change) < 20
    answer = engine.say(conversation, draft + " river stone")
    assert (answer.evaluated, answer.stats.read_tokens) == (0, 0)
    assert 400 < answer.stats.reused_tokens < 450 and 600 < answer.stats.ahead_tokens < 620
    expected = plain.say(conversation, draft + " river stone")
    np.testing.assert_allclose(answer.logits[0], expected.logits[0], atol=ROUNDING)
    assert engine.say(answer.chat, "a").stats.ahead_tokens == 0


def test_an_edit_inside_a_long_draft_keeps_most_of_it(rig, family):
    engine, draft = rig(family), prose(1000, 0)
    typing(engine, chat(), draft)
    assert typing(engine, chat(), draft[:-600] + " old" + draft[-600:]) < 600


def test_a_draft_takes_no_slot_and_never_reaches_the_disk(rig, family):
    engine = rig(family)
    conversation = engine.say(chat(), prose(300, 0)).chat
    saved = engine.report.disk_bytes
    typing(engine, conversation, prose(500, "secret"))
    typing(engine, chat(prose(100, "system")), prose(500, "another secret"))
    typing(engine, conversation, prose(500, "secret"))
    assert [held.tokens < 350 for held in engine.report.held] == [True]
    engine.restart()
    assert engine.report.disk_bytes == saved
    assert engine.say(conversation, "a").evaluated < 32


def test_selecting_restores_a_chat_or_reads_it_if_cold(rig, family):
    engine, other = rig(family, sequences=1), rig(family)
    warm, cold = engine.say(chat(), prose(300, 0)).chat, other.say(chat(), prose(300, 1)).chat
    engine.say(chat(), "a")
    assert (typing(engine, warm), engine.report.counts.restores) == (0, 1)
    assert typing(engine, cold) > 300
    stats = engine.say(cold, "a").stats
    assert stats.ahead_tokens > 300 > 32 > stats.reused_tokens + stats.read_tokens


@pytest.mark.parametrize("sequences", [1, 4, 8])
def test_passing_through_the_list_evicts_and_loses_nothing(rig, sequences):
    for disk_mib in (0, 64):
        engine, other = rig(slots=2, disk_mib=disk_mib), rig()
        valued = [engine.say(chat(), prose(300, index)).chat for index in range(3)]
        for index in range(5):
            typing(engine, other.say(chat(), prose(300, f"cold {index}")).chat)
        assert (engine.report.counts.parks, engine.report.counts.evictions) == (2, 0)
        assert engine.say(valued[2], "a").evaluated < 32


def test_reading_ahead_yields_within_a_batch(rig):
    engine = rig()
    before = engine.model.context.evaluated_tokens
    engine.inbox.put(Estimate("draft", chat(), turn("user", prose(6000, 0)), read_ahead=True))
    while not engine.seen.passes:
        assert engine.engine.step()
    engine.say(chat(), "a")
    assert 0 < engine.model.context.evaluated_tokens - before - 32 < engine.model.context.batch_tokens
