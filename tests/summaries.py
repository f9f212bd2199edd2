"""Making the random models write summaries that are text."""

import numpy as np
import pytest

from engine.native.sampler import sampler
from tests.models import prose


class OnlyWords:
    def __init__(self, vocab):
        self._tokens = sorted(set(vocab.tokenize(prose(500, 0))[3:]))

    def allows(self, token):
        return token in self._tokens

    def mask(self, logits):
        logits[np.setdiff1d(np.arange(len(logits)), self._tokens)] = -np.inf


@pytest.fixture(autouse=True)
def plain_summaries(monkeypatch):
    """These models spell the real question out letter by letter, and would answer it with stray bytes."""
    monkeypatch.setattr("engine.jobs.summary_writer._QUESTION", prose(10, "question"))
    monkeypatch.setattr(
        "engine.jobs.summary_writer.sampler",
        lambda weights, *settings: sampler(weights, *settings, OnlyWords(weights.vocab)),
    )
