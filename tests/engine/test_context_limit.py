from itertools import pairwise

import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import Generate
from tests.models import prose
from tests.rig import chat, extend, start_from, turn

SMALL = ModelOptions(context=2048)


def test_old_turns_go_in_rare_steps_and_the_pin_stays(rig, family):
    engine = rig(family, SMALL)
    conversation = start_from(engine.pin(engine.say(chat(prose(200, "rules")), prose(200, "fact")).chat))
    replies = []
    for index in range(45):
        answer = engine.say(conversation, prose(80, index))
        conversation = answer.chat
        replies.append(answer.stats)
    assert all(
        400 < stats.reused_tokens <= stats.reused_tokens + stats.read_tokens < 2048 for stats in replies
    )
    trims = [now for before, now in pairwise(replies) if now.left_out != before.left_out]
    assert 2 <= len(trims) <= 4
    assert all(stats.left_out[0] == 3 and stats.miss == "trimmed" for stats in trims)
    assert all(stats.read_tokens <= 80 + 32 for stats in replies if stats not in trims)
    engine.restart()
    assert engine.reply(extend(conversation, turn("user", "a"))).evaluated < 32


def test_a_message_larger_than_the_context_is_refused_with_both_counts(rig):
    engine = rig(options=SMALL)
    conversation = engine.say(chat(), prose(500, 0)).chat
    engine.do(Generate("big", extend(conversation, turn("user", prose(3000, 1)))))
    (failure,) = engine.failures
    assert failure.refused
    assert "takes 3,008 tokens, and the context holds 2,048" in failure.message
    assert engine.say(conversation, "a").evaluated < 32


def test_a_reply_that_fills_the_context_says_so(rig, family):
    engine = rig(family, SMALL)
    answer = engine.say(chat(), prose(1990, 0), sampling=Sampling(temperature=0))
    assert answer.stats.ending == "context_full"
    assert engine.say(answer.chat, "a river").stats.left_out == (0, 2)


@pytest.mark.parametrize(("context", "document"), [(4096, 3100), (2048, 1550), (8192, 6900)])
def test_a_document_stays_in_view_while_a_useful_reply_fits(rig, context, document):
    engine = rig(options=ModelOptions(context=context))
    conversation = extend(chat(), turn("user", prose(document, 0)))
    for index in range(3):
        conversation = extend(conversation, turn("user", prose(15, index)))
        assert not engine.model.prompter.for_reply(conversation).left_out
        conversation = extend(conversation, turn("assistant", prose(context // 30, index)))


@pytest.mark.parametrize(
    ("context", "thought", "room"), [(16384, 0, 2048), (16384, 3000, 4096), (32768, 0, 4096)]
)
def test_a_large_context_leaves_room_to_think(rig, context, thought, room):
    prompter, conversation, lengths = rig(options=ModelOptions(context=context)).model.prompter, chat(), []
    for index in range(context // 500):
        conversation = extend(conversation, turn("user", prose(300, index)))
        lengths.append(len(prompter.for_reply(conversation).symbols))
        reply = turn("assistant", prose(300, -index), reasoning=prose(thought, 0) if thought else "")
        conversation = extend(conversation, reply)
    assert context - room - 700 < max(lengths) <= context - room


def test_the_steps_do_not_move_with_the_limit_on_a_reply(rig):
    prompter, conversation = rig(options=SMALL).model.prompter, chat()
    steps = {16: set(), 0: set()}
    for index in range(120):
        conversation = extend(conversation, turn("user", prose(30, index)))
        for max_tokens, stops in steps.items():
            stops.add(prompter.for_reply(conversation, max_tokens).left_out.stop)
        conversation = extend(conversation, turn("assistant", prose(30, -index)))
    assert steps[16] <= steps[0]
    assert len(steps[16]) > 5
