from contextlib import contextmanager

import pytest


@pytest.fixture
def dictate(monkeypatch):
    """Make the real model write these tokens."""

    def script(tokens):
        @contextmanager
        def sampler(*_):
            yield iter([*tokens, 2]).__next__

        monkeypatch.setattr("engine.jobs.reply.sampler", sampler)

    return script
