"""Whatever a user does, an answer is the one that an engine with no cache would give."""

import random
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle
from threading import Event

import numpy as np
import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import ClearDisk, Configure, Estimate, Forget, Generate, Pin, Priority
from engine.errors import FailureKind
from engine.events import Finished
from tests.models import prose
from tests.oracle import assert_as_if_alone
from tests.rig import ROUNDING, chat, extend, start_from, turn, upto

ACTIONS = ["send"] * 3 + ["edit", "reword", "stop", "pin", "start", "slider", "restart", "delete", "clear"]
OPTIONS = ModelOptions(context=1536)


@pytest.fixture(autouse=True)
def repetitive(monkeypatch, flat_costs):
    """Replies mostly go round in a circle, so that proposals are made, and are often but not always right."""

    def sampler(weights, sampling, seed, prompt, constraint):
        dice, circle = random.Random(f"{sampling.seed} {len(prompt)}"), cycle(range(70, 75))
        return nullcontext(lambda logits: next(circle) if dice.random() < 0.85 else dice.randrange(5, 250))

    monkeypatch.setattr("engine.jobs.reply.sampler", sampler)


def in_passing(dice, chats, step):
    """A request that is left to run beside the walk's own."""
    conversation = dice.choice(chats)
    conversation = upto(conversation, dice.randint(1, min(5, len(conversation.messages))))
    if conversation.messages[-1].role != "user":
        conversation = extend(conversation, turn("user", prose(dice.randint(2, 60), f"beside {step}")))
    sampling = Sampling(max_tokens=dice.choice([2, 20, 60]), seed=step)
    priority = dice.choice([Priority.PERSON, Priority.PROGRAM])
    return Generate(f"beside {step}", conversation, sampling, priority=priority, on_overflow="refuse")


@pytest.mark.state
@pytest.mark.usefixtures("short_turns")
@pytest.mark.parametrize("sequences", [1, 3, 8])
def test_a_random_walk_holds_with_eight_requests_in_flight(rig, family, sequences, pytestconfig):
    for seed in range(pytestconfig.getoption("walks") // 2):
        engine, uncached = rig(family, OPTIONS, sequences), rig(family, OPTIONS, ram_mib=0)
        walk_with_company(engine, uncached, random.Random(f"{sequences} {seed}"))


def walk_with_company(engine, uncached, dice):
    chats, answers = [chat(prose(150, "system"))], []
    flying = [in_passing(dice, chats, step) for step in range(90, 98)]
    for request in flying:
        engine.inbox.put(request)
    for step in range(90):
        current = dice.choice(chats)
        match dice.choice(["ask"] * 8 + ["choices", "stop", "slider", "delete", "clear", "pin", "type"]):
            case "ask" if len(flying) < 8:
                flying.append(in_passing(dice, chats, step))
                engine.inbox.put(flying[-1])
            case "choices":
                first = in_passing(dice, chats, step)
                for index in range(min(4, 8 - len(flying))):
                    sampling = replace(first.sampling, seed=index)
                    flying.append(replace(first, id=f"{first.id} {index}", sampling=sampling, stop=Event()))
                    engine.inbox.put(flying[-1])
            case "stop" if flying:
                dice.choice(flying).stop.set()
            case "slider":
                limits = {"ram_mib": dice.choice([0, 1, 64]), "slots": dice.choice([1, 64])}
                floor = dice.choice([0, 0, 0, 2**30])
                engine.inbox.put(Configure(replace(engine.settings, min_free_mib=floor, **limits)))
            case "delete" if len(current.messages) > 1:
                engine.inbox.put(Forget(frozenset({current.messages[-1].id})))
            case "clear":
                engine.inbox.put(ClearDisk())
            case "pin":
                engine.inbox.put(Pin(f"pin {step % 2}", upto(current, 3)))
            case "type":
                engine.inbox.put(Estimate("typing", current, turn("user", prose(40, step)), read_ahead=True))
        for _ in range(dice.choice([1, 1, 2, 12]) if step < 89 else 10_000):
            engine.engine.step()
        for request in [request for request in flying if engine.ends(request.id)]:
            flying.remove(request)
            if isinstance(engine.ends(request.id)[0], Finished):
                answers.append(engine.answer_to(request))
                chats.append(answers[-1].chat)
    assert flying == []
    assert all(failure.kind is FailureKind.CANCELLED for failure in engine.failures)
    assert sum(answer.stats.accepted_tokens for answer in answers) > 0
    for index, answer in enumerate(answers):
        assert_as_if_alone(uncached, answer, f"answer {index}")


@pytest.mark.parametrize(("seed", "sequences"), [(0, 1), (1, 4)])
def test_a_random_walk_never_answers_from_a_wrong_state(rig, family, seed, sequences):
    engine, uncached = rig(family, OPTIONS, sequences), rig(family, OPTIONS, ram_mib=0)
    dice = random.Random(seed)
    chats, reused, accepted = [chat(prose(150, "system"))], 0, 0
    for step in range(70):
        current = chats[-1] if dice.random() < 0.6 else dice.choice(chats)
        cut = upto(current, dice.randint(1, len(current.messages)))
        match dice.choice(ACTIONS):
            case "pin" if len(cut.messages) < 6 and len(engine.pins) < 3:
                engine.pin(cut)
            case "start" if engine.pins:
                current = start_from(dice.choice(engine.pins))
            case "slider":
                engine.configure(
                    ram_mib=dice.choice([0, 1, 2, 64]),
                    slots=dice.choice([1, 3, 64]),
                    min_tokens=dice.choice([0, 0, 500]),
                    disk_mib=dice.choice([0, 3, 64, 64]),
                )
            case "restart":
                engine.restart()
            case "delete":
                engine.do(Forget(frozenset({current.messages[-1].id})))
            case "clear":
                engine.do(ClearDisk())
            case "edit":
                current = cut
            case "reword":
                last = cut.messages[-1]
                current = extend(upto(cut, -1), turn(last.role, last.text[: dice.randint(1, 900)] + " old"))
            case "stop":
                question = extend(current, turn("user", prose(300, step)))
                current = engine.reply(question, max_tokens=20, stop_after=dice.randint(1, 8)).chat
        if current.messages[-1].role != "user":
            current = extend(current, turn("user", prose(dice.randint(2, 200), step)))
        for _ in range(dice.choice([0, 0, 1, 3])):
            other, last = dice.choice([current, current, dice.choice(chats)]), current.messages[-1]
            draft = turn("user", last.text[: dice.choice([None, None, 0, -7, 30])])
            engine.inbox.put(Estimate("typing", upto(other, -1), draft, read_ahead=True))
            for _ in range(dice.choice([1, 3, 99])):
                engine.engine.step()
        answer = engine.reply(current, max_tokens=24, idle=dice.random() < 0.7, speculates=True)
        uncached.empty_the_context()
        expected = uncached.reply(current, max_tokens=24, idle=False)
        np.testing.assert_allclose(answer.logits, expected.logits, atol=ROUNDING, err_msg=f"step {step}")
        chats.append(answer.chat)
        reused += answer.stats.reused_tokens
        accepted += answer.stats.accepted_tokens
    assert reused > 5000
    assert accepted > 100
    assert all("Could not pin" in failure.message for failure in engine.failures)


def test_the_tolerance_tells_a_wrong_state_from_rounding(rig, family):
    engine = rig(family, ram_mib=0)
    question = extend(chat(), turn("user", prose(900, 0)), turn("assistant", "a river"))
    expected = engine.say(question, "a stone").logits[0]
    engine.empty_the_context()
    engine.say(
        extend(chat(), turn("user", prose(900, 1)), turn("assistant", "a river")), "a stone", idle=False
    )
    symbols = engine.model.prompter.at_rest(question).symbols
    engine.live.symbols[: len(symbols)] = symbols  # the record now lies about what was read
    assert np.abs(engine.say(question, "a stone").logits[0] - expected).max() > 20 * ROUNDING
