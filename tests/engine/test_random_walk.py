"""Whatever a user does, an answer is the one that an engine with no cache would give."""

import random

import numpy as np
import pytest

from engine.chat import ModelOptions
from engine.commands import ClearDisk, Estimate, Forget
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, start_from, turn, upto

ACTIONS = ["send"] * 3 + ["edit", "reword", "stop", "pin", "start", "slider", "restart", "delete", "clear"]
OPTIONS = ModelOptions(context=1536)


@pytest.mark.parametrize("seed", range(2))
def test_a_random_walk_never_answers_from_a_wrong_state(rig, family, seed):
    engine, uncached = rig(family, OPTIONS), rig(family, OPTIONS, ram_mib=0)
    dice = random.Random(seed)
    chats, reused = [chat(prose(150, "system"))], 0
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
        answer = engine.reply(current, max_tokens=6, idle=dice.random() < 0.7)
        uncached.empty_the_context()
        expected = uncached.reply(current, max_tokens=6, idle=False)
        np.testing.assert_allclose(
            answer.logits[0], expected.logits[0], atol=ROUNDING, err_msg=f"step {step}"
        )
        chats.append(answer.chat)
        reused += answer.stats.reused_tokens
    assert reused > 5000
    assert all("Could not pin" in failure.message for failure in engine.failures)


def test_the_tolerance_tells_a_wrong_state_from_rounding(rig, family):
    engine = rig(family, ram_mib=0)
    question = extend(chat(), turn("user", prose(900, 0)), turn("assistant", "a river"))
    expected = engine.say(question, "a stone").logits[0]
    engine.empty_the_context()
    live, symbols = engine.live, engine.model.prompter.at_rest(question).symbols
    for start in range(0, len(symbols), 100):
        live.read(symbols[::-1][start : start + 100].tolist())
    live.symbols[:] = symbols  # the record now lies about what was read
    assert np.abs(engine.say(question, "a stone").logits[0] - expected).max() > 20 * ROUNDING
