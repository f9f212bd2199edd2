"""Which tokens one reply may write next."""

import numpy as np
from llguidance import LLMatcher

from engine.constraints.compiler import Compiler
from engine.errors import EngineError
from engine.native.context import Logits
from engine.native.vocab import Vocab

# For each byte of a mask, what is added to the logits of its eight tokens.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_PENALTIES = np.where(_BITS, 0, -np.inf).astype(np.float32)


class Constraint:
    """It allows every token until it is given a grammar.

    It sees only tokens that were sampled, never proposed ones, so speculation has nothing to take back.
    """

    def __init__(self, compiler: Compiler, vocab: Vocab) -> None:
        self._compiler = compiler
        self._vocab = vocab
        self._matcher: LLMatcher | None = None
        self._is_stuck = False

    @property
    def is_active(self) -> bool:
        return self._matcher is not None

    def begin(self, grammar: str, written: str) -> bool:
        """Hold the reply to this grammar from now on, unless what is already written does not follow it."""
        matcher = self._compiler.matcher(grammar)
        if not matcher.consume_tokens(self._compiler.tokens_for(written)):
            return False
        self._matcher = matcher
        return True

    def allows(self, token: int) -> bool:
        if self._matcher is None:
            return True
        if self._vocab.ends_reply(token):
            return self._matcher.is_accepting()
        return self._matcher.validate_tokens([token]) == 1

    def mask(self, logits: Logits) -> None:
        assert self._matcher is not None
        endings = self._vocab.endings
        ending_logits = logits[endings]
        mask = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        logits += _PENALTIES.take(mask, axis=0).reshape(-1)[: len(logits)]
        logits[endings] = ending_logits if self._matcher.is_accepting() else -np.inf
        if logits.max() == -np.inf:  # the sampler needs some token, which `accept` will not let pass
            self._is_stuck = True
            logits[:] = 0

    def accept(self, token: int) -> None:
        matcher = self._matcher
        if matcher and not self._vocab.ends_reply(token):
            matcher.consume_token(token)
        if matcher and (matcher.is_error() or self._is_stuck):
            cause = "no token is left that fits" if self._is_stuck else matcher.get_error().partition("\n")[0]
            raise EngineError(f"The reply cannot be held to its schema: {cause}.")
