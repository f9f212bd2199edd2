"""What a reply's logits would have been, had it been written alone by an engine with no cache."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from tests.rig import ROUNDING, upto


def assert_as_if_alone(uncached, answer, note=""):
    """The reply's own tokens are forced on the other engine, so that rounding cannot lead the two apart."""
    if not answer.tokens:
        return
    forced = iter(answer.tokens)
    uncached.empty_the_context()
    with patch("engine.jobs.reply.sampler", lambda *_: nullcontext(lambda logits: next(forced))):
        alone = uncached.reply(upto(answer.chat, -1), len(answer.tokens), idle=False, on_overflow="refuse")
    assert alone.stats.reused_tokens == 0
    np.testing.assert_allclose(answer.logits, alone.logits, atol=ROUNDING, err_msg=note)
