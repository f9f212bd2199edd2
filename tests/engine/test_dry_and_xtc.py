"""DRY and XTC, on logits that the tests make up, and then in whole replies."""

from dataclasses import replace

import numpy as np
import pytest

from cache.symbols import symbols_of
from engine.chat import Sampling
from engine.native import sampler as native_sampler
from engine.native.sampler import sampler
from tests.engine.test_speculation import QUESTION, Scripted, assert_same_until_rounding_decides
from tests.models import recommending

GREEDY_DRY = Sampling(temperature=0, dry_multiplier=0.8)


@pytest.fixture
def weights(rig):
    return rig().model.context.weights


def picks(weights, sampling, prompt, logits, count=1):
    """`logits` are by token, and every other token is forbidden."""
    row = np.full(weights.vocab.size, -np.inf, np.float32)
    row[list(logits)] = list(logits.values())
    with sampler(weights, sampling, 3, symbols_of(prompt)) as pick:
        return [pick(row.copy()) for _ in range(count)]


def letters(weights, text):
    return [weights.vocab.tokenize(letter)[-1] for letter in text]


@pytest.mark.parametrize(
    ("text", "changes", "penalty"),
    [
        ("abcdxabc", {}, 0.8 * 1.75),
        ("abcdxbc", {}, 0.8),
        ("abcdxc", {}, 0),
        ("abcdxabc", {"dry_base": 3}, 0.8 * 3),
        ("abcdxabc", {"dry_allowed_length": 4}, 0),
        ("abcdxabc", {"dry_penalty_last_n": 5}, 0),
        ("a:cdxa:c", {}, 0),
    ],
)
def test_dry_lowers_the_token_that_would_extend_a_repetition(weights, text, changes, penalty):
    repeating, other = letters(weights, "dz")
    sampling = replace(GREEDY_DRY, **changes)
    for lead, winner in ((penalty + 0.01, repeating), (penalty - 0.01, other)):
        assert picks(weights, sampling, letters(weights, text), {repeating: lead, other: 0}) == [winner]


def test_a_forbidden_token_is_not_chosen_however_long_the_repetition(weights):
    (only,) = letters(weights, "a")
    sampling = Sampling(top_k=0, dry_multiplier=5, dry_base=4, dry_penalty_last_n=500)
    assert set(picks(weights, sampling, [only] * 300, {only: 0}, count=20)) == {only}


@pytest.mark.parametrize("followers", [10, 400])
def test_the_shortlist_is_exact_with_dry_and_xtc(rig, starter, monkeypatch, followers):
    weights = rig(starter).model.context.weights
    dice = np.random.default_rng(0)
    favourites = np.arange(1000, 1000 + followers)
    prompt = [token for favourite in favourites for token in (999, int(favourite))] + [999]
    sampling = Sampling(top_k=5, dry_multiplier=9, dry_allowed_length=1, dry_penalty_last_n=2000)
    rows = dice.normal(size=(60, weights.vocab.size)).astype(np.float32)
    rows[:, favourites] += 6
    rows[1::2, 999] = 1e9

    def written(sampling):
        with sampler(weights, replace(sampling, xtc_probability=0.5), 1, symbols_of(prompt)) as pick:
            return [pick(row.copy()) for row in rows]

    short = written(sampling)
    assert short != written(replace(sampling, dry_multiplier=0))
    monkeypatch.setattr(native_sampler, "SHORTLIST_COLUMNS", 0)
    assert short == written(sampling)


@pytest.mark.parametrize(
    ("probability", "threshold", "expected"),
    [(0, 0.2, "abc"), (1, 0.2, "bc"), (1, 0.1, "c"), (1, 0.4, "abc")],
)
def test_xtc_leaves_only_the_least_likely_of_the_likely_tokens(weights, probability, threshold, expected):
    logits = dict(zip(letters(weights, "abc"), np.log([0.55, 0.3, 0.15]), strict=True))
    sampling = Sampling(temperature=1, top_p=1, xtc_probability=probability, xtc_threshold=threshold)
    assert set(picks(weights, sampling, [], logits, count=100)) == set(letters(weights, expected))


def test_a_model_can_recommend_xtc(rig, tmp_path):
    engine = rig(recommending(tmp_path / "m.gguf", xtc_probability=0.5, xtc_threshold=0.15))
    advice = engine.model.info.sampling
    assert (advice.xtc_probability, advice.xtc_threshold) == (0.5, 0.15)


@pytest.mark.usefixtures("flat_costs")
def test_speculation_changes_no_token_under_dry_and_xtc(rig, monkeypatch):
    usual = Sampling(temperature=1, top_k=3, max_tokens=100, seed=5)
    sampling = replace(usual, dry_multiplier=2, dry_allowed_length=1, xtc_probability=0.5)
    plain = rig().reply(QUESTION, sampling=sampling)
    assert plain.tokens != rig().reply(QUESTION, sampling=usual).tokens
    monkeypatch.setattr("engine.jobs.reply.proposer_for", lambda *_: Scripted(plain.tokens, 0.3))
    answer = rig().reply(QUESTION, sampling=sampling, speculates=True)
    assert 0 < answer.stats.accepted_tokens < answer.stats.proposed_tokens
    assert_same_until_rounding_decides(answer, plain)
