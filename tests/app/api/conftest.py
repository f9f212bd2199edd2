from contextlib import ExitStack

import pytest

from engine.chat import ModelOptions
from tests.app.api.rig import Endpoint
from tests.qwen import TEMPLATE, CountingDictation
from tests.service import served


@pytest.fixture
def start(tiny, upstream, tmp_path):
    """Starts an endpoint whose model has Qwen3.5's template."""
    template = (upstream / TEMPLATE).read_text("utf-8")
    with ExitStack() as services:

        def start(family="hybrid", sequences=0, **settings):
            model = CountingDictation()
            options = ModelOptions(context=8192, template=template, sequences=sequences)
            return Endpoint(
                services.enter_context(served(tiny(family), tmp_path, options, model, **settings)), model
            )

        yield start


@pytest.fixture
def endpoint(start):
    return start()
