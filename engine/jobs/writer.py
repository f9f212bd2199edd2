"""Getting tokens out of a sequence that has read its prompt."""

import numpy as np

from cache.symbols import Symbols
from engine.jobs.prefill import prefill
from engine.native.sampler import Sampler
from engine.scheduling.job import Decode, Decoded, Steps
from engine.sequences.lease import Lease
from engine.sequences.pool import SequencePool
from engine.speculation.proposal import Proposer

# So many tokens of each reply fit into one batch. More than that are read in slices, as a prompt is.
_MAX_UNREAD_TOKENS = 30


class Writer:
    """The sequence lacks the last token. It lacks more after a recurrent state has taken back a proposal."""

    def __init__(self, pool: SequencePool, lease: Lease, prompt: Symbols, sample: Sampler) -> None:
        """Samples the first token, from the logits that the prompt left."""
        assert lease.sequence.logits is not None
        self.tokens = [sample(lease.sequence.logits.copy())]  # other replies may begin from the same
        self.proposer: Proposer | None = None
        self.proposed_tokens = 0
        self.accepted_tokens = 0
        self._pool = pool
        self._lease = lease
        self._prompt = prompt
        self._sample = sample

    def write(self, max_tokens: int = 1) -> Steps[None]:
        """Add at least one to `tokens`."""
        decoded: Decoded | None = None
        while decoded is None:  # there is no answer if the sequence lost its state meanwhile
            if not max(0, len(self.tokens) - _MAX_UNREAD_TOKENS) <= self._read_tokens:
                text = np.append(self._prompt, self.tokens)
                yield from prefill(self._pool, self._lease, text[:-1])
            decoded = yield Decode(
                self.tokens[self._read_tokens :], self._sample, self.proposer, max_tokens - 1
            )
        self.tokens += decoded.tokens
        self.proposed_tokens += decoded.proposed
        self.accepted_tokens += len(decoded.tokens) - 1
        if self.proposer:
            self.proposer.extend(decoded.tokens)

    @property
    def _read_tokens(self) -> int:
        """Of those written. Negative if not even the prompt has been read."""
        return len(self._lease.sequence) - len(self._prompt)
