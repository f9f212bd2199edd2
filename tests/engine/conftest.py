from contextlib import contextmanager

import pytest


@pytest.fixture
def dictate(monkeypatch):
    """Make the real model write these tokens."""

    def script(tokens):
        @contextmanager
        def sampler(*_):
            rest = iter([*tokens, 2])
            yield lambda logits: next(rest)

        monkeypatch.setattr("engine.jobs.reply.sampler", sampler)

    return script


@pytest.fixture
def flat_costs(monkeypatch):
    """Passes cost what they would on a card, so that what is proposed does not depend on timing."""
    monkeypatch.setattr("engine.speculation.costs.PassCosts.cost", lambda self, tokens: 1 + tokens / 50)


@pytest.fixture
def short_turns(monkeypatch):
    """So that short replies take turns too."""
    for name, passes in {"SHORT_TURN": 4, "TURN": 12, "PATIENCE": 40}.items():
        monkeypatch.setattr(f"engine.scheduling.turns.{name}", passes)
