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
