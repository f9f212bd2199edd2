"""Speculation changes how many passes a reply takes, and nothing else."""

import random

import numpy as np
import pytest

from cache.symbols import symbols_of
from engine.chat import ModelOptions, Sampling
from engine.commands import Forget, Generate
from engine.speculation.acceptance import Acceptance
from engine.speculation.index import MatchIndex
from engine.speculation.proposal import Proposal
from engine.speculation.tree_proposer import TreeProposer
from tests.models import prose
from tests.oracle import assert_as_if_alone
from tests.rig import chat, extend, turn

SLACK = 32
QUESTION = extend(chat(), turn("user", prose(300, 0)))
SAMPLING = Sampling(temperature=1, top_k=3, repeat_penalty=1.1, max_tokens=200, seed=5)

pytestmark = pytest.mark.usefixtures("flat_costs")


class Scripted:
    """It knows the reply beforehand, and spoils so many of its tokens."""

    def __init__(self, tokens, wrong_share):
        dice = random.Random(0)
        self._tokens = [token - 1 if dice.random() < wrong_share else token for token in tokens]
        self._written = 0

    def extend(self, tokens):
        self._written += len(tokens)

    def propose(self, max_tokens):
        tokens = self._tokens[self._written :][: min(max_tokens, 7)]
        return Proposal(tokens, [0.99] * len(tokens))


@pytest.fixture
def scripted(monkeypatch):
    def script(tokens, wrong_share):
        monkeypatch.setattr("engine.jobs.reply.proposer_for", lambda *_: Scripted(tokens, wrong_share))

    return script


@pytest.mark.state
@pytest.mark.parametrize("wrong_share", [0, 0.5, 1])
def test_the_same_seed_gives_the_same_tokens_whatever_is_proposed(rig, family, scripted, wrong_share):
    plain = rig(family).reply(QUESTION, sampling=SAMPLING)
    scripted(plain.tokens, wrong_share)
    engine, uncached = rig(family), rig(family, ram_mib=0)
    answer = engine.reply(QUESTION, sampling=SAMPLING, speculates=True, idle=False)
    assert_as_if_alone(uncached, answer)
    assert_same_until_rounding_decides(answer, plain)
    stats = answer.stats
    assert stats.proposed_tokens > 150
    if answer.tokens == plain.tokens:
        assert (stats.accepted_tokens == stats.proposed_tokens) == (wrong_share == 0)
        assert (stats.accepted_tokens == 0) == (wrong_share == 1)
    assert (
        engine.live.symbols.tolist()[stats.read_tokens :]
        == answer.tokens[: len(engine.live) - stats.read_tokens]
    )
    engine.restart()
    assert_as_if_alone(uncached, engine.say(answer.chat, "a river"))


def assert_same_until_rounding_decides(answer, plain):
    """Where the two part, the sampler must have been given logits that differ by rounding alone."""
    parted = next(
        (i for i, pair in enumerate(zip(answer.tokens, plain.tokens, strict=True)) if len({*pair}) > 1), None
    )
    if parted is not None:
        assert parted > 20
        np.testing.assert_allclose(answer.logits[parted], plain.logits[parted], atol=0.02)


@pytest.mark.state
def test_replies_in_one_pass_each_keep_their_own_proposals(rig, family, monkeypatch):
    engine, uncached = rig(family), rig(family, ram_mib=0)
    questions = [extend(chat(), turn("user", prose(100 * index, index))) for index in (1, 2, 3)]
    plain = [uncached.reply(question, 40 * index) for index, question in enumerate(questions, 1)]
    scripts = {
        answer.stats.reused_tokens + answer.evaluated: Scripted(answer.tokens, wrong_share=0.3)
        for answer in plain
    }
    monkeypatch.setattr(
        "engine.jobs.reply.proposer_for", lambda pool, lease, *_: scripts[lease.target.tokens]
    )
    requests = [
        Generate(f"reply {index}", question, Sampling(temperature=0, max_tokens=len(plain[index].tokens)))
        for index, question in enumerate(questions)
    ]
    engine.do(*requests)
    answers = [engine.answer_to(request) for request in requests]
    for answer in answers:
        assert_as_if_alone(uncached, answer)
    assert 0 < answers[-1].stats.accepted_tokens < answers[-1].stats.proposed_tokens
    is_shared = any(sum(1 < size <= 8 for size in each.values()) == 3 for each in engine.seen.passes)
    assert is_shared == (family in ("attention", "window"))


@pytest.mark.parametrize("limit", ["max_tokens", "context", "stop string", "end"])
def test_a_limit_inside_a_proposal_holds(rig, family, scripted, dictate, limit):
    options = ModelOptions(context=512 if limit == "context" else 4096)
    engine = rig(family, options)
    tokens = engine.model.vocab.tokenize(f"{prose(25, 1)} END {prose(0 if limit == 'end' else 400, 2)}")
    more = {"stop_strings": ("END",)} if limit == "stop string" else {}
    max_tokens = 20 if limit == "max_tokens" else 0
    dictate(tokens)
    plain = rig(family, options).reply(QUESTION, max_tokens, **more)
    scripted([*tokens, 2, *tokens], wrong_share=0)
    answer = engine.reply(QUESTION, max_tokens, speculates=True, **more)
    assert answer.stats.accepted_tokens > 10
    assert (answer.text, answer.stats.ending) == (plain.text, plain.stats.ending)
    assert answer.stats.written_tokens == plain.stats.written_tokens


def test_the_switch_turns_it_off(rig, dictate):
    engine = rig()
    dictate(engine.model.vocab.tokenize(QUESTION.messages[0].text))
    assert engine.reply(QUESTION, 0, speculates=False).stats.proposed_tokens == 0
    assert engine.reply(QUESTION, 0, speculates=True).stats.accepted_tokens > 250


@pytest.mark.parametrize("where", ["resident", "in RAM", "on disk", "deleted"])
def test_a_sibling_is_proposed_from_wherever_it_is(rig, family, dictate, where):
    engine = rig(family, sequences=0 if where == "resident" else 1, ram_mib=0 if where == "resident" else 64)
    text = "".join(random.Random(0).choices("bcdfhjkpvwxyz0123456789", k=300))
    dictate(engine.model.vocab.tokenize(text))
    first = engine.reply(QUESTION, 0, speculates=True)
    if where == "on disk":
        engine.restart()
    if where == "deleted":
        engine.do(Forget(frozenset({first.chat.messages[-1].id})))
    accepted = engine.reply(QUESTION, 0, speculates=True).stats.accepted_tokens
    assert first.stats.accepted_tokens < 40
    assert accepted < 40 if where == "deleted" else accepted > 250


def test_the_index_finds_the_longest_match_and_the_latest_of_equals():
    noise = np.random.default_rng(0).integers(1000, 50_000, size=(3, 30_000))
    phrase = list(range(10))
    index = MatchIndex(100_000)
    index.append(
        np.concatenate([phrase, [77], noise[0], phrase, [88], noise[1], phrase[-3:], [99], noise[2]])
    )
    index.append(phrase)
    place, length = index.longest_match()
    assert (index.text[place], length) == (88, 10)


def test_a_copy_is_taken_up_again_after_a_changed_word():
    source = list(range(100, 160))
    proposer = TreeProposer([], symbols_of([*source, 131, 7, 8]), 100, Acceptance())
    proposer.extend([*source[:30], 5, 131])
    assert proposer.propose(2).tokens == [132, 133]


def test_proposals_that_keep_failing_lose_their_chance_and_win_it_back():
    dice = random.Random(0)
    text = [dice.randrange(4) for _ in range(400)]
    proposer = TreeProposer([], symbols_of(text), 1000, Acceptance())
    proposer.extend([dice.randrange(4) for _ in range(300)])
    assert proposer.propose(1).chances[0] < 0.5
    proposer.extend(text[:80])
    assert proposer.propose(10).chances[-1] > 0.7


def test_no_image_is_proposed():
    proposer = TreeProposer([], symbols_of([1, 2, 3, 4, -(2**20), -1, 9, 1, 2]), 10, Acceptance())
    assert proposer.propose(8).tokens == [3, 4]
