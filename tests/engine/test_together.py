"""Replies that are written together have the logits of the same replies written alone."""

from collections import Counter
from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from cache.report import Place
from engine.chat import Adapter, ModelOptions, Sampling
from engine.commands import Estimate, Forget, Generate, Priority
from engine.events import Progress, Status
from engine.messages import Image, Text
from tests.addons import picture, write_control_vector, write_projector
from tests.models import prose
from tests.oracle import assert_as_if_alone
from tests.rig import ROUNDING, chat, extend, question_with, turn

pytestmark = pytest.mark.state

SLACK = 32
PROGRAM = {"priority": Priority.PROGRAM}


def asking(text, max_tokens=12, seed=0, conversation=None, **more):
    question = extend(conversation or chat(), turn("user", text))
    return replying(question, max_tokens, seed, **more)


def replying(question, max_tokens=12, seed=0, **more):
    sampling = Sampling(temperature=1, max_tokens=max_tokens, seed=seed)
    return Generate(uuid4().hex, question, sampling, speculates=False, on_overflow="refuse", **more)


def checked(engine, uncached, requests):
    """Lets them end, and returns their answers."""
    engine.do()
    answers = [engine.answer_to(request) for request in requests]
    for index, answer in enumerate(answers):
        assert_as_if_alone(uncached, answer, f"request {index}")
    return answers


def tokens_read(engine, request):
    return sum(each.get(request.id, 0) for each in engine.seen.passes)


def assert_nothing_was_read_again(engine, requests, answers):
    for request, answer in zip(requests, answers, strict=True):
        assert tokens_read(engine, request) == answer.stats.read_tokens + len(answer.tokens) - 1


def test_unrelated_replies_share_each_pass(rig, family):
    engine = rig(family)
    requests = [asking(prose(100 + 150 * index, index), 40) for index in range(4)]
    engine.do(*requests)
    checked(engine, rig(family, ram_mib=0), requests)
    assert sum(len(each) == 4 for each in engine.seen.passes) > 20


def test_the_comparison_fails_if_two_sequences_are_mixed_up(rig, family):
    engine = rig(family)
    requests = [asking(prose(200, index)) for index in range(2)]
    engine.do(*requests)
    first, second = (engine.answer_to(request) for request in requests)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_as_if_alone(rig(family, ram_mib=0), replace(first, chat=second.chat))


@pytest.mark.parametrize("is_read_ahead", [False, True])
def test_four_choices_read_their_prompt_once(rig, family, is_read_ahead):
    engine = rig(family)
    question = extend(chat(prose(400, "rules")), turn("user", prose(300, 0)))
    if is_read_ahead:
        engine.do(Estimate("", replace(question, messages=question.messages[:1]), question.messages[1], True))
    requests = [replying(question, 200, seed) for seed in range(4)]
    engine.do(*requests)
    answers = checked(engine, rig(family, ram_mib=0), requests)
    assert len({answer.text for answer in answers}) == 4
    assert [answer.evaluated > 0 for answer in answers] == [not is_read_ahead, False, False, False]
    assert all(engine.say(answer.chat, "a").evaluated < SLACK for answer in answers)


@pytest.mark.parametrize("sequences", [1, 3, 8])
def test_a_document_with_many_questions_is_read_once(rig, family, sequences):
    engine = rig(family, sequences=sequences)
    document = prose(1500, "document")
    requests = [asking(f"{document}\n{index} {prose(20, index)}", 5, **PROGRAM) for index in range(6)]
    engine.do(*requests)
    answers = checked(engine, rig(family, ram_mib=0), requests)
    assert sum(answer.evaluated for answer in answers) < 1500 + 6 * (20 + SLACK)


def test_forks_share_their_cells(rig):
    engine = rig(options=ModelOptions(context=2048))
    question = extend(chat(), turn("user", prose(1400, 0)))
    engine.do(*(replying(question, 40, seed) for seed in range(8)))
    assert sum(len(each) == 8 for each in engine.seen.passes) > 30


def test_a_short_question_is_answered_while_a_long_prompt_is_read(rig, family):
    engine = rig(family)
    long, short = asking(prose(5000, 0), **PROGRAM), asking("a river", 4, **PROGRAM)
    engine.inbox.put(long)
    engine.engine.step()
    engine.inbox.put(short)
    while not engine.ends(short.id):
        engine.engine.step()
    assert tokens_read(engine, long) < 1500
    checked(engine, rig(family, ram_mib=0), [long, short])


def test_stopping_one_leaves_the_others_as_they_were(rig, family):
    engine = rig(family)
    question = extend(chat(), turn("user", prose(300, 0)))
    requests = [replying(question, 30, seed) for seed in range(3)]
    engine.inbox.put(requests[0])
    engine.inbox.put(requests[1])
    engine.begin(requests[2])
    requests[0].stop.set()
    answers = checked(engine, rig(family, ram_mib=0), requests)
    assert [answer.stats.ending for answer in answers] == ["stopped", "max_tokens", "max_tokens"]


@pytest.mark.parametrize("sequences", [1, 2])
def test_the_window_goes_first_and_programs_resume_with_nothing_read_again(rig, family, sequences):
    engine = rig(family, sequences=sequences)
    programs = [asking(prose(400, index), 30, **PROGRAM) for index in range(sequences)]
    for request in programs:
        engine.begin(request)
    window = asking("a river", 8)
    passes = len(engine.seen.passes)
    engine.begin(window)
    assert window.id in engine.seen.passes[passes]
    answers = checked(engine, rig(family, ram_mib=0), [*programs, window])
    assert_nothing_was_read_again(engine, [*programs, window], answers)


def test_with_one_sequence_equals_take_turns(rig, family, short_turns):
    engine = rig(family, sequences=1)
    requests = [asking(prose(200, index), 50, **PROGRAM) for index in range(3)]
    engine.do(*requests)
    answers = checked(engine, rig(family, ram_mib=0), requests)
    assert_nothing_was_read_again(engine, requests, answers)
    first_sixty = Counter(id for each in engine.seen.passes[:60] for id in each)
    assert min(first_sixty[request.id] for request in requests) >= 12


def test_a_program_does_not_starve_behind_the_window(rig, short_turns):
    engine = rig(sequences=1)
    window, program = asking("a river", 300), asking("a stone", 3, **PROGRAM)
    engine.begin(window)
    engine.begin(program)
    assert 40 <= len(engine.seen.tokens[window.id]) < 60


def test_a_full_context_suspends_a_reply_and_resumes_it(rig, family):
    options = ModelOptions(context=1024)
    engine = rig(family, options)
    requests = [asking(prose(100, index), 500, seed=index) for index in range(3)]
    engine.do(*requests)
    answers = checked(engine, rig(family, options, ram_mib=0), requests)
    assert [answer.stats.written_tokens for answer in answers] == [500] * 3
    assert_nothing_was_read_again(engine, requests, answers)
    assert sum(len(each) == 3 for each in engine.seen.passes) > 100


def test_each_reply_can_fill_the_whole_context(rig, family):
    options = ModelOptions(context=768)
    engine = rig(family, options)
    question = extend(chat(), turn("user", prose(300, 0)))
    requests = [replying(question, 0, seed) for seed in range(2)]
    engine.do(*requests)
    for answer in checked(engine, rig(family, options, ram_mib=0), requests):
        stats = answer.stats
        assert (stats.ending, stats.reused_tokens + stats.read_tokens + stats.written_tokens) == (
            "context_full",
            768,
        )


def test_without_ram_for_a_snapshot_a_reply_is_read_again_and_goes_on(rig, family):
    engine = rig(family, sequences=1, min_free_mib=2**30, disk_mib=0)
    program, window = asking(prose(300, 0), 60, **PROGRAM), asking("a river")
    engine.begin(program)
    for _ in range(40):
        engine.engine.step()
    engine.inbox.put(window)
    checked(engine, rig(family, ram_mib=0), [program, window])
    assert tokens_read(engine, program) > 600


def test_a_reply_that_is_stopped_while_suspended_stays_warm(rig, family):
    engine = rig(family, sequences=1)
    program = asking(prose(600, 0), 100, **PROGRAM)
    engine.begin(program)
    engine.begin(asking("a river", 20))
    program.stop.set()
    engine.do()
    again = engine.reply(program.chat)
    assert again.evaluated < SLACK
    assert_as_if_alone(rig(family, ram_mib=0), again)


def test_a_reply_that_is_deleted_while_suspended_leaves_nothing(rig, family):
    engine = rig(family, sequences=1)
    program = asking(prose(600, 0), 100, **PROGRAM)
    engine.begin(program)
    engine.begin(asking("a river", 20))
    engine.do(Forget(frozenset({program.chat.messages[0].id})))
    assert engine.reply(program.chat).evaluated > 600


@pytest.mark.parametrize("family", ["attention", "window", "hybrid"])
def test_a_pass_has_one_steering_mode(rig, tmp_path, family, short_turns):
    engine = rig(family)
    steered = replace(chat(), steering=(Adapter(write_control_vector(tmp_path / "vector.gguf")),))
    requests = [asking(prose(100, 0), 40, index, (None, steered)[index % 2]) for index in range(4)]
    engine.do(*requests)
    answers = checked(engine, rig(family, ram_mib=0), requests)
    assert_nothing_was_read_again(engine, requests, answers)
    assert np.abs(answers[0].logits[0] - answers[1].logits[0]).max() > 2 * ROUNDING
    mode = {request.id: request.chat.steering for request in requests}
    assert all(len({mode[id] for id in each if id}) <= 1 for each in engine.seen.passes)
    assert any(len(each) == 2 for each in engine.seen.passes)


@pytest.mark.parametrize("sequences", [1, 8])
@pytest.mark.parametrize(
    ("family", "kind"), [("attention", "gemma3"), ("window", "gemma3"), ("hybrid", "qwen2vl_merger")]
)
def test_images_are_read_between_the_passes_of_other_replies(
    rig, tmp_path, family, kind, sequences, short_turns
):
    options = ModelOptions(context=4096, projector=str(write_projector(tmp_path / "mmproj.gguf", kind)))
    engine = rig(family, options, sequences)
    showing = extend(chat(), question_with(Image(picture(0)), Text("a river"), Image(picture(1)), Text("a")))
    requests = [asking(prose(100, 0), 40), replying(showing, 30, 1), replying(showing, 30, 2)]
    engine.begin(requests[0])
    engine.do(*requests[1:])
    assert engine.model.vision.encoded_pieces == 2
    checked(engine, rig(family, options, ram_mib=0), requests)


def test_returning_to_a_resident_chat_copies_nothing(rig, family):
    engine = rig(family)
    chats = [engine.say(chat(), prose(400, index)).chat for index in range(3)]
    status = next(event for event in reversed(engine.events) if isinstance(event, Status))
    assert {status.place_of(each.messages[-1].id) for each in chats} == {Place.LIVE}
    assert engine.report.counts.parks == 2
    answer = engine.say(chats[0], "a river")
    assert (answer.evaluated < SLACK, engine.report.counts.restores) == (True, 0)
    assert_as_if_alone(rig(family, ram_mib=0), answer)


def test_short_side_requests_push_out_each_other_and_not_the_long_chat(rig):
    engine = rig(sequences=3, min_tokens=1000)
    long = engine.say(chat(), prose(2000, "long")).chat
    for index in range(6):
        engine.say(chat(), prose(100, index))
    assert (engine.say(long, "a").evaluated < SLACK, engine.report.counts.restores) == (True, 0)


def test_chats_that_were_left_keep_no_checkpoints_outside_the_budget(rig):
    engine = rig("hybrid", ram_mib=0)
    for index in range(6):
        engine.say(chat(), prose(300, index))
    assert engine.report.ram_bytes == 2 * engine.model.info.checkpoint_bytes


def test_a_draft_is_read_ahead_beside_programs_replies(rig, family):
    engine = rig(family)
    programs = [asking(prose(50, index), 200, **PROGRAM) for index in range(4)]
    for request in programs:
        engine.begin(request)
    draft = turn("user", prose(200, "draft"))
    engine.inbox.put(Estimate("typing", chat(), draft, read_ahead=True))
    for _ in range(20):
        engine.engine.step()
    window, passes = replying(extend(chat(), draft)), len(engine.seen.passes)
    engine.inbox.put(window)
    while not engine.seen.logits[window.id]:  # the first token may be only a part of a character
        assert engine.engine.step()
    assert len(engine.seen.passes) - passes <= 1
    assert checked(engine, rig(family, ram_mib=0), [window])[0].stats.read_tokens == 0


def test_a_message_sent_before_any_idle_moment_leaves_one_conversation(rig, family):
    engine = rig(family)
    conversation = chat()
    for index in range(3):
        conversation = engine.say(conversation, prose(100, index), max_tokens=20, idle=False).chat
    assert (len(engine.model.pool.owners), engine.report.slots) == (1, 0)


def test_a_reply_without_room_says_what_it_waits_for(rig):
    engine = rig(sequences=1)
    first, second = asking("a river", 10), asking("a stone", 10)
    engine.do(first, second)
    labels = [(event.id, event.label) for event in engine.events if isinstance(event, Progress)]
    assert labels[-2:] == [(second.id, "Waiting for another reply"), (second.id, "Starting")]
