"""How much is proposed, given what passes cost and how likely the tokens are."""

import pytest

from engine.chat import Sampling
from engine.commands import Generate
from engine.speculation.costs import PassCosts
from engine.speculation.proposal import Proposal
from engine.speculation.speculator import choose_counts
from tests.rig import chat, extend, turn

# Milliseconds for a pass of each size: SmolLM2-1.7B on two cores, and a card's far flatter line.
CPU = {1: 61, 2: 115, 3: 135, 4: 142, 6: 230, 8: 196, 12: 263, 16: 323, 24: 440, 32: 564, 48: 800, 64: 1040}
CARD = {size: 15 + size * 0.4 for size in CPU}


def measured(milliseconds):
    costs = PassCosts(is_on_card=False)
    for size, cost in milliseconds.items():
        costs.record(size, cost)
    return costs


def decaying(chance, count=63):
    return Proposal([0] * count, [chance**index for index in range(1, count + 1)])


@pytest.mark.parametrize("chance", [0.3, 0.6, 0.8, 0.95])
def test_a_card_is_bolder_than_a_cpu(chance):
    (on_cpu,), (on_card,) = (
        choose_counts([decaying(chance)], 1, 63, measured(costs), replays=False) for costs in (CPU, CARD)
    )
    assert on_card > on_cpu
    assert (on_cpu == 0) == (chance < 0.7)


def test_a_size_that_costs_more_than_a_larger_one_is_passed_over():
    chosen = {choose_counts([decaying(n / 100)], 1, 63, measured(CPU), False)[0] for n in range(50, 100)}
    assert {3, 7} <= chosen
    assert 5 not in chosen


def test_the_likelier_reply_gets_more_of_the_pass():
    unsure, sure = choose_counts([decaying(0.4), decaying(0.9)], 2, 62, measured(CARD), replays=False)
    assert 0 < unsure < sure


def test_a_model_that_must_replay_is_more_careful():
    (rewinding,), (replaying,) = (
        choose_counts([decaying(0.85)], 1, 63, measured(CPU), replays) for replays in (False, True)
    )
    assert replaying < rewinding


def test_nothing_is_proposed_before_a_plain_pass_has_been_timed():
    assert choose_counts([decaying(0.99)], 1, 63, PassCosts(is_on_card=True), replays=False) == [0]


def test_a_machine_that_slows_down_keeps_its_ratios():
    costs = PassCosts(is_on_card=False)
    for size in (1, 8) * 20:
        costs.record(size, CPU[size])
    for _ in range(200):
        costs.record(1, 2 * CPU[1])
    assert costs.cost(8) / costs.cost(1) == pytest.approx(CPU[8] / CPU[1], rel=0.25)


def test_passes_of_several_replies_are_timed_apart_from_those_of_one(rig):
    engine, question = rig(), extend(chat(), turn("user", "a river"))
    costs = engine.model.decoder.costs_by_replies
    engine.reply(question, 10)
    assert (costs[1].cost(1) > 0, costs[2].cost(2)) == (True, None)
    engine.do(*(Generate(id, question, Sampling(max_tokens=10), speculates=False) for id in "ab"))
    assert (costs[2].cost(2) > 0, costs[2].cost(1)) == (True, None)
