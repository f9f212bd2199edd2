"""What else the model could have written in place of a word."""

from dataclasses import replace
from uuid import uuid4

import numpy as np

from engine.commands import Predict
from engine.events import Predicted, Status
from engine.messages import Message
from tests.models import prose
from tests.rig import ROUNDING, chat, extend, turn


def begun(text, reasoning=""):
    return Message.of("", "assistant", text, reasoning)


def predict(rig, question, text, word, reasoning=""):
    request = Predict(uuid4().hex, question, begun=begun(text + word, reasoning), word=word)
    rig.do(request)
    (predicted,) = [each for each in rig.events if isinstance(each, Predicted) and each.id == request.id]
    return predicted, rig.seen.prefilled[request.id]


def figures(rig):
    status = next(event for event in reversed(rig.events) if isinstance(event, Status))
    return (
        status.totals.reused_tokens,
        status.totals.read_tokens,
        status.cache.disk_bytes,
        replace(rig.engine.cache.journal.counts),
    )


def test_the_probabilities_are_those_of_a_cold_reply_and_the_branch_reads_nothing(rig, family):
    warm, cold = rig(family), rig(family)
    question = extend(chat(), turn("user", prose(300, 0)))
    warm.reply(question)
    before = figures(warm)
    text = prose(40, 1)
    predicted, read = predict(warm, question, f"{text} ", "river")
    assert figures(warm) == before
    assert predicted.tail == " river"
    assert 40 <= read < 60
    logits = cold.reply(question, begun=begun(text)).logits[0].astype(float)
    expected = np.exp(logits - np.logaddexp.reduce(logits))
    assert [each.text for each in predicted.candidates if each.is_written] == [" river"]
    assert len(predicted.candidates) > 3
    for candidate in predicted.candidates:
        tokens = [token for token in range(len(logits)) if warm.model.vocab.text(token) == candidate.text]
        assert np.isclose(expected[tokens], candidate.probability, rtol=ROUNDING).any()
    branch = warm.reply(question, begun=begun(f"{text} stone"))
    assert branch.evaluated == 1
    assert branch.stats.ahead_tokens == read


def test_a_hybrid_model_reads_the_reasoning_for_the_first_word_only(rig):
    running = rig("hybrid")
    question = extend(chat(), turn("user", prose(300, 0)))
    _, first = predict(running, question, f"{prose(30, 1)} ", "river", prose(500, 2))
    _, earlier = predict(running, question, f"{prose(10, 1)} ", "river", prose(500, 2))
    assert first > 800
    assert earlier < 20


def test_a_word_is_cut_between_whole_characters(rig, starter):
    predicted, _ = predict(rig(starter), extend(chat(), turn("user", "Hello")), "山 ", "龘")
    assert predicted.tail in ("龘", " 龘")
