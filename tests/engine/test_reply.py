from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import Estimate, Forget, Generate, Load
from engine.events import Estimated, Finished, Loaded, Progress, Titled
from engine.native import sampler as native_sampler
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, turn, upto


def test_the_starter_answers(rig, starter):
    answer = rig(starter).say(chat(), "Name the capital of France.", max_tokens=50)
    assert "Paris" in answer.text
    assert answer.stats.ending == "complete"


def test_a_seed_repeats_a_reply(rig):
    engine = rig()
    first = engine.say(chat(), "a", sampling=Sampling(max_tokens=30))
    same, other = (
        engine.say(chat(), "a", sampling=Sampling(max_tokens=30, seed=seed))
        for seed in (first.stats.seed, first.stats.seed + 1)
    )
    assert first.text == same.text != other.text
    assert (first.stats.written_tokens, first.stats.ending) == (30, "max_tokens")


@pytest.mark.parametrize("temperature", [0, 1.5])
@pytest.mark.parametrize("penalty", [-2, 2])
def test_a_shortlist_samples_as_the_whole_vocabulary_does(rig, starter, monkeypatch, temperature, penalty):
    sampling = Sampling(
        temperature, top_k=5, repeat_penalty=1.2, presence_penalty=penalty, max_tokens=40, seed=7
    )
    shortlist, sizes = native_sampler.shortlist, []

    def watched(*given):
        sizes.append(len(candidates := shortlist(*given)))
        return candidates

    def story():
        return rig(starter, disk_mib=0).say(chat(), "Tell a long story.", sampling=sampling).text

    monkeypatch.setattr(native_sampler, "shortlist", watched)
    short = story()
    monkeypatch.setattr(native_sampler, "SHORTLIST_COLUMNS", 0)
    assert short == story()
    assert len(sizes) == 40
    assert max(sizes) < 300


@pytest.mark.parametrize(("limit", "expected"), [(0, "歪😀"), (2, ""), (5, "歪")])
def test_characters_split_over_tokens_stay_whole(rig, dictate, limit, expected):
    engine = rig()
    tokens = engine.model.vocab.tokenize("歪😀")
    assert len(tokens) == 7
    dictate(tokens)
    assert engine.say(chat(), "a", max_tokens=limit).text == expected


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Qwen3.5-4B", "{}\n</think>\n\n{}"),
        ("Qwen-Qwen3-0.6B", "<think>\n{}\n</think>\n\n{}"),
        ("google-gemma-4-31B-it", "<|channel>thought\n{}\n<channel|>{}"),
        (
            "openai-gpt-oss-120b",
            "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
        ),
    ],
)
def test_after_dropped_reasoning_only_the_new_message_is_read(rig, family, dictate, upstream, name, written):
    template = (upstream / "templates" / f"{name}.jinja").read_text("utf-8")
    engine = rig(family, ModelOptions(context=4096, template=template))
    reasoning, answer = prose(200, "plan"), prose(200, "answer")
    dictate(engine.model.vocab.tokenize(written.format(reasoning, answer)))
    first = engine.say(chat(), prose(300, 0), max_tokens=0)
    assert (first.chat.messages[-1].reasoning, first.text) == (reasoning, answer)
    # This vocabulary spells other models' control tokens out, a byte at a time.
    assert engine.say(first.chat, "a").evaluated < 64


def test_a_long_read_reports_progress(rig):
    engine = rig()
    engine.events.clear()
    engine.say(chat(), prose(2000, 0))
    fractions = [event.fraction for event in engine.events if isinstance(event, Progress)]
    assert len(fractions) > 3
    assert fractions == sorted(fractions)


def test_stop_during_a_load(rig):
    engine = rig()
    load = Load("stopped", str(engine.path))
    engine.events.clear()
    engine.on_event = lambda event: (load.stop.set(), engine.events.append(event))
    engine.do(load)
    assert [(failure.id, failure.message) for failure in engine.failures] == [("stopped", "")]
    assert not any(isinstance(event, Loaded) for event in engine.events)
    engine.load(engine.path)
    assert engine.say(chat(), "a").stats.written_tokens == 4


def test_deleting_a_chat_stops_its_reply_and_keeps_none_of_it(rig, family):
    engine = rig(family)
    question = extend(chat(), turn("user", prose(100, 0)))
    engine.inbox.put(Generate("reply", question, Sampling(temperature=0)))
    for _ in range(10):
        engine.engine.step()
    engine.do(Forget(frozenset({"reply", question.messages[0].id})))
    assert [event.stats.ending for event in engine.events if isinstance(event, Finished)] == ["stopped"]
    engine.restart()
    assert engine.report.held == ()


def test_a_request_displaces_idle_work(rig):
    engine = rig()
    pin = engine.pin(chat("a"))
    engine.inbox.put(replace(pin, id="large", chat=chat(prose(6000, 0))))
    engine.engine.step()
    assert engine.say(chat(), "a", idle=False).evaluated < 32
    engine.do()
    assert "large" in {held.id for held in engine.report.held}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"<html>", "not a GGUF file"),
        (200_000, "cut short: it has 200,000 of"),
        (300, "damaged or cut short"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(rig, tmp_path, content, cause):
    engine, path = rig(), tmp_path / "bad.gguf"
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else engine.path.read_bytes()[:content])
    engine.load(path)
    (failure,) = engine.failures
    assert "bad.gguf" in failure.message
    assert cause in failure.message


def test_a_title_costs_the_chat_nothing(rig, family, monkeypatch):
    engine, untitled = rig(family), rig(family)
    words = engine.model.vocab.tokenize('old river" and more')
    monkeypatch.setattr("engine.jobs.title.sampler", lambda *_: nullcontext(lambda logits: words.pop(0)))
    titled = engine.say(engine.say(chat(), prose(5000, 0), wants_title=True).chat, "ok")
    assert [event.title for event in engine.events if isinstance(event, Titled)] == ["old river"]
    assert titled.evaluated < 32
    expected = untitled.say(untitled.say(chat(), prose(5000, 0)).chat, "ok")
    np.testing.assert_allclose(titled.logits[0], expected.logits[0], atol=ROUNDING)


def test_the_starter_suggests_a_title(rig, starter):
    engine = rig(starter)
    engine.say(chat(), "What is the capital of France?", max_tokens=30, wants_title=True)
    assert any(isinstance(event, Titled) and "Paris" in event.title for event in engine.events)


def test_alternatives_get_one_title(rig, starter):
    engine = rig(starter)
    question = extend(chat(), turn("user", "What is the capital of France?"))
    engine.do(*(Generate(id, question, Sampling(0, max_tokens=30), wants_title=True) for id in "abc"))
    assert sum(isinstance(event, Titled) for event in engine.events) == 1


def test_a_stopped_reply_goes_on_where_it_ended(rig, starter):
    engine = rig(starter)
    question = extend(chat(), turn("user", "What is the capital of France?"))
    begun = engine.reply(question, max_tokens=4)
    rest = engine.reply(question, max_tokens=30, begun=begun.chat.messages[-1])
    assert begun.text + rest.text == engine.reply(question, max_tokens=34).text
    assert rest.evaluated == 1


@pytest.mark.parametrize(("content", "expected"), [("", (" more", "42")), ("4", ("", " more</think>42"))])
def test_going_on_inside_or_after_the_reasoning(rig, dictate, content, expected):
    engine = rig()
    dictate(engine.model.vocab.tokenize(" more</think>42"))
    written = engine.say(
        chat(), "a", max_tokens=0, begun=turn("assistant", content, reasoning="plan")
    ).chat.messages[-1]
    assert (written.reasoning, written.text) == expected


def test_an_estimate_says_what_will_be_read(rig, family):
    engine = rig(family)
    conversation = extend(engine.say(chat(), prose(400, 0)).chat, turn("user", prose(100, 1)))
    engine.say(chat(), "a")
    engine.do(Estimate("cost", upto(conversation, -1), conversation.messages[-1]))
    cost = next(event for event in engine.events if isinstance(event, Estimated))
    stats = engine.reply(conversation).stats
    assert (cost.unread_tokens, cost.tokens) == (stats.read_tokens, stats.read_tokens + stats.reused_tokens)
