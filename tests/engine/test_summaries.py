from contextlib import nullcontext
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from msgspec import structs

from engine.chat import ModelOptions
from engine.commands import Estimate, Forget
from engine.events import Estimated, Summarized
from engine.messages import Image, Message, Text, ToolCall, ToolResult, segments_of
from engine.prompt.summarizing import plan_summary
from engine.prompt.template import CHATML
from engine.prompt.trimming import kept_segments, ranges_to_try, turn_starts
from engine.summary import CLOSING, Summary
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, start_from, turn, upto
from tests.summaries import plain_summaries  # noqa: F401

SMALL = ModelOptions(context=2048)
QUESTION_TOKENS = 100
HEADER_TOKENS = 32


def estimate(conversation, text="", **more):
    return Estimate(uuid4().hex, conversation, turn("user", text), True, **{"summarizes": True} | more)


def told(engine):
    return [event.summary for event in engine.events if isinstance(event, Summarized)]


def evaluated(engine):
    return sum(sum(each.values()) for each in engine.seen.passes)


def rest(engine, conversation, **more):
    before = len(told(engine))
    engine.do(estimate(conversation, **more))
    return replace(conversation, summary=(told(engine)[before:] or [conversation.summary])[-1])


def near_the_limit(engine, conversation=None):
    conversation = conversation or chat(prose(50, "rules"))
    while True:
        conversation = engine.say(conversation, prose(QUESTION_TOKENS, len(conversation.messages))).chat
        if plan_summary(engine.model.prompter, conversation, turn("user", "")):
            return conversation


def text_of(engine, conversation):
    symbols = engine.model.prompter.for_reply(extend(conversation, turn("user", "a"))).symbols
    return b"".join(map(engine.model.prompter.tokenizer.visible, symbols.tolist())).decode(errors="ignore")


def test_across_the_limit_each_send_reads_only_its_own_message(rig, family):
    engine = rig(family, SMALL)
    conversation = start_from(engine.pin(engine.say(chat(prose(100, "rules")), prose(100, "fact")).chat))
    for index in range(24):
        answer = engine.say(conversation, prose(QUESTION_TOKENS, index))
        assert answer.evaluated <= QUESTION_TOKENS + HEADER_TOKENS
        assert answer.stats.left_out == (0, 0)
        conversation = rest(engine, answer.chat)
    assert 3 <= len(told(engine)) <= 5
    assert not engine.failures
    text = text_of(engine, conversation)
    assert all(each in text for each in (prose(100, "rules"), prose(100, "fact"), conversation.summary.text))
    assert prose(QUESTION_TOKENS, 23) in text
    assert prose(QUESTION_TOKENS, 0) not in text

    warm = engine.say(conversation, "a river")
    cold = rig(family, SMALL).say(conversation, "a river")
    assert np.abs(warm.logits[0] - cold.logits[0]).max() < ROUNDING


@pytest.mark.parametrize("sequences", [1, 4])
def test_a_summary_costs_only_its_own_tokens_however_the_user_types(rig, family, sequences):
    engine = rig(family, SMALL)
    conversation = near_the_limit(engine)
    plan = plan_summary(engine.model.prompter, conversation, turn("user", ""))
    before = evaluated(engine)
    keys = 0
    while not told(engine):
        keys += 1
        request = estimate(conversation, prose(1 + keys // 10, 0))
        engine.inbox.put(request)
        engine.engine.step()
        assert any(isinstance(event, Estimated) and event.id == request.id for event in engine.events)
        for _ in range(5):
            engine.engine.step()
        assert keys < 500
    assert keys > 20
    shorter = engine.model.prompter.at_rest(replace(conversation, summary=told(engine)[0]))
    assert evaluated(engine) - before <= 40 + HEADER_TOKENS + plan.max_tokens + len(shorter.symbols)


@pytest.mark.parametrize("moment", ["writing", "reading"])
def test_a_send_in_the_midst_of_it_does_not_wait(rig, family, moment):
    engine = rig(family, SMALL)
    conversation = near_the_limit(engine)
    length = len(engine.live)
    engine.inbox.put(estimate(conversation))
    while not (len(engine.live) > length + 80 if moment == "writing" else 100 < len(engine.live) < length):
        assert engine.engine.step()
    assert not told(engine)
    before = evaluated(engine)
    answer = engine.say(conversation, prose(20, 0), max_tokens=1, idle=False)
    assert evaluated(engine) - before <= 20 + HEADER_TOKENS
    assert rest(engine, answer.chat).summary


def test_without_a_cache_an_interrupted_summary_loses_nothing(rig, family):
    engine = rig(family, SMALL, ram_mib=0, disk_mib=0)
    conversation = near_the_limit(engine)
    engine.inbox.put(estimate(conversation))
    for _ in range(30):
        engine.engine.step()
    answer = engine.say(conversation, prose(20, 0))
    assert answer.evaluated <= 20 + HEADER_TOKENS
    conversation = rest(engine, rest(engine, answer.chat))
    assert conversation.summary
    assert engine.say(conversation, prose(20, 1)).evaluated <= 20 + HEADER_TOKENS


@pytest.mark.parametrize("sequences", [1, 4])
def test_the_reply_that_holds_a_summary_is_regenerated_from_the_cache(rig, family, sequences):
    engine = rig(family, SMALL)
    conversation = near_the_limit(engine)
    assert rest(engine, conversation).summary
    engine.engine.cache.flush()
    assert engine.reply(upto(conversation, -1)).evaluated <= HEADER_TOKENS


def test_a_chat_that_is_far_too_long_is_caught_up_with_once_it_is_in_use(rig, family):
    engine = rig(family, SMALL)
    lengths = [150] * 10 + [2500] + [150] * 19
    turns = (turn(("user", "assistant")[n % 2], prose(length, n)) for n, length in enumerate(lengths))
    conversation = extend(chat(), *turns)
    assert not rest(engine, conversation).summary
    assert not rest(engine, conversation, text="a river").summary
    conversation = rest(engine, conversation)
    assert len(told(engine)) == 1
    answer = engine.say(conversation, prose(20, 0))
    assert answer.stats.left_out == (0, 0)
    assert answer.evaluated <= 20 + HEADER_TOKENS


def test_a_draft_that_would_not_fit_brings_the_summary_forward(rig):
    engine = rig(options=SMALL)
    conversation = chat()
    for index in range(10):
        conversation = rest(engine, engine.say(conversation, prose(QUESTION_TOKENS, index)).chat)
    assert not rest(engine, conversation, text=prose(1900, 0)).summary  # nothing would make room for this
    conversation = rest(engine, conversation, text=prose(900, 0))
    assert conversation.summary
    assert engine.say(conversation, prose(900, 0)).stats.left_out == (0, 0)


def test_questions_that_are_all_long_are_foreseen_but_one_document_is_kept(rig):
    engine = rig(options=SMALL)
    conversation = chat()
    for index in range(6):
        answer = engine.say(conversation, prose(470, index))
        assert answer.stats.left_out == (0, 0)
        conversation = rest(engine, answer.chat)
    conversation = engine.say(chat(), prose(1300, 0)).chat
    for index in range(3):
        assert not rest(engine, conversation).summary
        conversation = engine.say(conversation, prose(20, index)).chat


def test_nothing_is_summarized_unasked_or_in_vain(rig):
    engine = rig(options=SMALL)
    assert not rest(engine, near_the_limit(engine), summarizes=False).summary
    conversation = engine.say(chat(prose(1650, "rules")), prose(30, 0)).chat
    assert not rest(engine, conversation).summary


def test_a_model_that_thinks_is_not_let_to(rig):
    template = CHATML + "{% if add_generation_prompt %}<think>\n{% endif %}"
    engine = rig(options=replace(SMALL, template=template))
    conversation = near_the_limit(engine)
    length = len(engine.model.prompter.at_rest(conversation).symbols)
    engine.inbox.put(estimate(conversation))
    while len(engine.live) < length + 120:
        assert engine.engine.step()
    asked = "".join(map(engine.model.vocab.text, engine.live.symbols[length:].tolist()))
    assert "<think>\n\n</think>\n\nAt" in asked.replace("<0x0A>", "\n")


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (f"a river.\n\n{CLOSING} a market.", "a river."),
        ("a. " + "a river market winter. " * 9, "a. a river market winter. a river market winter."),
        ("a river. " + prose(900, 0), "a river."),
    ],
    ids=["the frame", "a loop", "cut off"],
)
def test_a_summary_ends_with_its_last_useful_sentence(rig, monkeypatch, written, kept):
    engine = rig(options=SMALL)
    tokens = iter(engine.model.vocab.tokenize(f" {written}"))
    monkeypatch.setattr("engine.jobs.summary_writer.sampler", lambda *_: nullcontext(lambda _: next(tokens)))
    assert rest(engine, near_the_limit(engine)).summary.text.endswith(f"that {kept}")


def test_the_cache_forgets_a_summary_with_its_reply(rig, family):
    engine = rig(family, SMALL)
    conversation = rest(engine, near_the_limit(engine))
    later = engine.say(conversation, "a river").chat
    engine.restart()
    engine.do(Forget(frozenset(message.id for message in later.messages[-3:])))
    assert engine.say(conversation, "a river").stats.reused_tokens <= 50 + HEADER_TOKENS


def test_a_deletion_ends_the_summary_that_is_being_written(rig):
    engine = rig(options=SMALL)
    conversation = near_the_limit(engine)
    engine.inbox.put(estimate(conversation))
    for _ in range(30):
        engine.engine.step()
    engine.do(Forget(frozenset({conversation.messages[-1].id})))
    assert not told(engine)
    assert not engine.failures


def test_trimming_keeps_the_summary(rig):
    engine = rig(options=SMALL)
    turns = [turn(("user", "assistant")[n % 2], prose(150, n)) for n in range(30)]
    conversation = replace(extend(chat(), *turns), summary=Summary(turns[5].id, turns[3].id, prose(30, "s")))
    text = text_of(engine, conversation)
    assert prose(30, "s") in text
    assert turns[4].text not in text


def round_of_tools(*after_result):
    calls = ToolCall("1", "look", "{}"), ToolCall("2", "look", "{}")
    return (
        turn("user", "a"),
        Message(uuid4().hex, "assistant", (Text(""), *calls)),
        Message(uuid4().hex, "tool", (ToolResult("1", "b"), Image(b"picture"))),
        *after_result,
        Message(uuid4().hex, "tool", (ToolResult("2", "c"), Image(b"picture"))),
        turn("assistant", "d"),
    )


def test_no_cut_parts_a_call_from_its_result():
    rounds = [round_of_tools(), round_of_tools(turn("assistant", "e"), turn("user", "f")), round_of_tools()]
    segments = segments_of(message for messages in rounds for message in messages)
    expected = [messages[0].id for messages in rounds[1:]]
    assert [segments[index].id for index in turn_starts(segments)] == expected
    ranges = ranges_to_try(segments, range(100, 100 * len(segments) + 1, 100), 0, 1024)
    assert [segments[each.stop].id for each in ranges] == expected


def test_a_pinned_call_keeps_its_result():
    question, call, *others = round_of_tools()
    segments = segments_of([*(structs.replace(each, pinned=True) for each in (question, call)), *others])
    kept = segments[: kept_segments(segments)]
    assert [segment.call_id for segment in kept if segment.role == "tool"] == ["1", "2"]
