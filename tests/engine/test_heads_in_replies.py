"""Replies of models with prediction heads: they are the same, take fewer passes, and survive the cache."""

import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from engine.chat import ModelOptions, Sampling
from engine.commands import Generate
from engine.events import Ending, Loaded
from engine.messages import Image, Text
from engine.native.heads import Heads
from engine.native.heads_context import HeadsContext
from engine.native.heads_memory import HeadsMemory
from engine.speculation.guesser import TRIAL_PASSES
from engine.speculation.proposal import Proposal
from engine.speculation.tree_proposer import TreeProposer
from tests.addons import picture
from tests.heads import KINDS, heads_file, projector_for, write_with_heads
from tests.models import prose
from tests.oracle import assert_as_if_alone
from tests.rig import ROUNDING, chat, extend, question_with, turn, upto

OPTIONS = ModelOptions(context=2048, threads=1)
WITHOUT = replace(OPTIONS, heads=0)
TOKENS = 60


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def model(kind, tmp_path):
    return write_with_heads(tmp_path / "model.gguf", kind)


@pytest.fixture(autouse=True)
def like_a_card(flat_costs, monkeypatch):
    """A guess costs little, whatever the clock says."""
    monkeypatch.setattr(HeadsContext, "relative_cost", 0.02)


@pytest.fixture
def heads_alone(monkeypatch):
    monkeypatch.setattr(TreeProposer, "propose", lambda self, max_tokens: Proposal([], []))


@pytest.fixture
def guessed(monkeypatch):
    """What the heads answered each time that they were run."""
    answers = []
    propose = Heads.propose

    def recording(self, questions):
        answers.append(propose(self, questions))
        return answers[-1]

    monkeypatch.setattr(Heads, "propose", recording)
    return answers


@pytest.fixture
def rowless(monkeypatch):
    """The positions at which the heads had to do without the hidden row."""
    positions = set()
    decode = HeadsContext.decode

    def recording(self, known, asked=()):
        used = [*known, *asked] if self.keeps_cells else asked
        positions.update(step.position for step in used if not step.row.any())
        return decode(self, known, asked)

    monkeypatch.setattr(HeadsContext, "decode", recording)
    return positions


def asking(tokens=100, seed=0):
    return extend(chat(), turn("user", prose(tokens, seed)))


def first_row(engine, guessed, conversation):
    """The heads' own row at a reply's first guess, which depends on all of their state."""
    guessed.clear()
    answer = engine.reply(conversation, speculates=True)
    (guesses,) = guessed[0].values()
    return guesses[0].row, answer


@pytest.mark.state
@pytest.mark.parametrize("temperature", [0, 0.1])
def test_the_same_tokens_in_fewer_passes(rig, model, heads_alone, temperature):
    engine, plain = rig(model, OPTIONS), rig(model, WITHOUT)
    sampling = Sampling(temperature=temperature, repeat_penalty=1.05, max_tokens=TOKENS, seed=3)
    answer = engine.reply(asking(), sampling=sampling, speculates=True, idle=False)
    assert answer.tokens == plain.reply(asking(), sampling=sampling).tokens
    assert 10 < answer.stats.accepted_tokens < answer.stats.proposed_tokens
    assert len(engine.seen.passes) < TOKENS - 5
    assert ("heads" in engine.model.info.plan, "heads" in plain.model.info.plan) == (True, False)


def test_nothing_is_guessed_for_a_request_that_does_not_speculate(rig, model, guessed):
    answer = rig(model, OPTIONS).reply(asking(), TOKENS, speculates=False)
    assert (guessed, answer.stats.proposed_tokens, answer.stats.written_tokens) == ([], 0, TOKENS)


def test_heads_that_cost_too_much_are_only_tried_now_and_then(rig, model, heads_alone, guessed, monkeypatch):
    engine = rig(model, OPTIONS)
    monkeypatch.setattr(HeadsContext, "relative_cost", 3.0)
    engine.reply(asking(), 4 * TRIAL_PASSES, speculates=True)
    assert 1 <= len(guessed) <= len(engine.seen.passes) // TRIAL_PASSES
    monkeypatch.setattr(HeadsContext, "relative_cost", 0.02)
    engine.reply(asking(seed=1), TOKENS, speculates=True)
    assert len(guessed) > 10


def test_heads_that_are_always_wrong_turn_themselves_off(rig, model, heads_alone, guessed, monkeypatch):
    decode = HeadsContext.decode
    monkeypatch.setattr(
        HeadsContext, "decode", lambda *given: [guess._replace(token=3) for guess in decode(*given)]
    )
    monkeypatch.setattr(HeadsContext, "relative_cost", 0.15)
    answer = rig(model, OPTIONS).reply(asking(), 200, speculates=True)
    assert_as_if_alone(rig(model, WITHOUT, ram_mib=0), answer)
    assert answer.stats.accepted_tokens == 0
    assert 2 < len(guessed) < 20


def test_a_guess_is_timed_against_the_model(rig, model, monkeypatch):
    monkeypatch.undo()
    engine = rig(model, OPTIONS)
    assert engine.model.pool.memory.heads.context.relative_cost == 0
    engine.reply(asking(), 10, speculates=True)
    assert engine.model.pool.memory.heads.context.relative_cost > 0


def test_a_likelier_proposal_from_the_tree_goes_first(rig, model, guessed, monkeypatch):
    expected = rig(model, WITHOUT).reply(asking(), TOKENS).tokens
    heard = []
    monkeypatch.setattr(TreeProposer, "extend", lambda self, tokens: heard.extend(tokens))
    monkeypatch.setattr(
        TreeProposer,
        "propose",
        lambda self, count: Proposal(expected[len(heard) :][:count], [0.99] * count),
    )
    answer = rig(model, OPTIONS).reply(asking(), TOKENS, speculates=True)
    assert (answer.tokens, guessed) == (expected, [])
    assert answer.stats.accepted_tokens == answer.stats.proposed_tokens > TOKENS - 5


@pytest.mark.state
@pytest.mark.parametrize("way", ["ram", "disk", "fork"])
def test_the_heads_state_comes_back_with_a_chat(rig, model, heads_alone, guessed, rowless, way):
    engine, uncached = (
        rig(model, OPTIONS, sequences=4 if way == "fork" else 1),
        rig(model, OPTIONS, ram_mib=0),
    )
    opening = engine.reply(asking(600), 20, speculates=True).chat
    if way == "disk":
        engine.restart()
    else:
        engine.reply(asking(600, seed=1) if way == "ram" else upto(opening, 1), speculates=True)
    conversation = extend(opening, turn("user", "a stone"))
    row, revisit = first_row(engine, guessed, conversation)
    assert revisit.evaluated < 64
    assert rowless <= {0}
    expected_row, expected = first_row(uncached, guessed, conversation)
    np.testing.assert_allclose(revisit.logits[0], expected.logits[0], atol=ROUNDING)
    np.testing.assert_allclose(row, expected_row, atol=ROUNDING)


def test_states_with_and_without_heads_are_kept_apart(rig, model):
    engine = rig(model, OPTIONS)
    conversation = extend(engine.reply(asking(600)).chat, turn("user", "a stone"))
    engine.load(model, heads=0)
    without = engine.reply(conversation)
    engine.load(model, heads=-1)
    with_them = engine.reply(conversation, speculates=True)
    assert (without.stats.reused_tokens, with_them.stats.reused_tokens > 600) == (0, True)
    np.testing.assert_allclose(with_them.logits[0], without.logits[0], atol=ROUNDING)


@pytest.mark.usefixtures("short_turns")
@pytest.mark.parametrize("sequences", [1, 3])
def test_replies_at_once_are_those_written_alone(rig, model, kind, heads_alone, guessed, rowless, sequences):
    engine, plain = rig(model, OPTIONS, sequences=sequences), rig(model, WITHOUT, ram_mib=0)
    shared = asking(300)
    requests = [
        Generate(f"reply {seed}", each, Sampling(temperature=0.1, max_tokens=100 + 50 * seed, seed=seed))
        for seed, each in enumerate([shared, shared, asking(200, 1)])
    ]
    engine.do(*requests)
    order = [id for each in engine.seen.passes for id in each if id.startswith("reply")]
    assert sum(one != other for one, other in pairwise(order)) > 10  # with one sequence, they took turns
    accepted = 0
    for request in requests:
        answer = engine.answer_to(request)
        assert_as_if_alone(plain, answer)
        accepted += answer.stats.accepted_tokens
    assert accepted > 10
    assert rowless <= {0}
    if kind == "assistant":  # a hybrid speculates only for a reply that is alone
        assert max(map(len, guessed)) == sequences


def test_heads_work_with_a_quantized_kv_cache(rig, model, heads_alone):
    engine = rig(model, replace(OPTIONS, kv_type="q8_0"))
    opening = engine.reply(asking(600)).chat
    engine.restart()
    stats = engine.say(opening, "a stone", max_tokens=TOKENS, speculates=True).stats
    assert (stats.reused_tokens > 600, stats.accepted_tokens > 10) == (True, True)


def test_a_reply_fills_the_context(rig, model):
    small = replace(OPTIONS, context=512)
    answer = rig(model, small).reply(asking(300), 0, speculates=True)
    assert (answer.stats.ending, answer.stats.read_tokens + len(answer.tokens)) == (Ending.CONTEXT_FULL, 512)
    assert_as_if_alone(rig(model, WITHOUT, ram_mib=0), answer)


def test_a_chat_with_an_image(rig, model, kind, heads_alone, guessed, tmp_path):
    projector_for(kind, tmp_path)
    engine, uncached = rig(model, OPTIONS), rig(model, OPTIONS, ram_mib=0)
    question = extend(chat(prose(300, 0)), question_with(Image(picture(0)), Text("a river")))
    answer = engine.reply(question, TOKENS, speculates=True)
    assert_as_if_alone(rig(model, WITHOUT, ram_mib=0), answer)
    assert answer.stats.accepted_tokens > 10
    engine.restart()
    conversation = extend(answer.chat, turn("user", "a stone"))
    row, _ = first_row(engine, guessed, conversation)
    assert engine.model.vision.encoded_pieces == 0
    np.testing.assert_allclose(row, first_row(uncached, guessed, conversation)[0], atol=ROUNDING)


@pytest.mark.parametrize("kind", ["inside", "assistant"])
def test_a_random_walk_keeps_the_heads_in_step(rig, model, heads_alone, guessed, rowless):
    engine, uncached = rig(model, OPTIONS, sequences=2), rig(model, OPTIONS, ram_mib=0)
    dice = random.Random(0)
    chats = [chat(prose(200, "system"))]
    reused = 0
    for step in range(40):
        current = dice.choice(chats[-4:])
        current = upto(current, dice.choice([99, 99, dice.randint(1, len(current.messages))]))
        if current.messages[-1].role != "user":
            current = extend(current, turn("user", prose(dice.randint(2, 100), step)))
        if dice.random() < 0.15:
            engine.restart()
        row, answer = first_row(engine, guessed, current)
        uncached.empty_the_context()
        expected_row, expected = first_row(uncached, guessed, current)
        np.testing.assert_allclose(answer.logits[0], expected.logits[0], atol=ROUNDING)
        np.testing.assert_allclose(row, expected_row, atol=ROUNDING, err_msg=f"step {step}")
        chats.append(engine.reply(current, 12, speculates=True, stop_after=dice.randint(4, 20)).chat)
        reused += answer.stats.reused_tokens
    assert reused > 5000
    assert rowless <= {0}


@pytest.mark.parametrize("kind", ["beside"])
def test_a_model_loads_without_heads_that_do_not_work_and_says_so(rig, model):
    data = heads_file(model).read_bytes().replace(b"nextn.enorm", b"nextn.xnorm")
    heads_file(model).write_bytes(data)
    engine = rig(model, OPTIONS)
    note = next(event.note for event in engine.events if isinstance(event, Loaded))
    assert ("without its prediction heads" in note, heads_file(model).name in note) == (True, True)
    assert not isinstance(engine.model.pool.memory, HeadsMemory)
    assert engine.reply(asking(), speculates=True).stats.written_tokens == 4
