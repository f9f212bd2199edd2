"""How likely the model found a token, and what else it considered."""

import numpy as np

from engine.events import Logprob
from engine.native.context import Logits
from engine.native.vocab import Vocab


def logprob_of(token: int, logits: Logits, alternatives: int, vocab: Vocab) -> Logprob:
    highest = logits.max()
    total = float(highest + np.log(np.exp(logits - highest).sum()))
    count = min(alternatives, len(logits))
    best = np.argpartition(logits, -count)[-count:].tolist() if count else []
    best.sort(key=lambda each: -logits[each])
    top = tuple(Logprob(each, vocab.piece(each), float(logits[each]) - total) for each in best)
    return Logprob(token, vocab.piece(token), float(logits[token]) - total, top)
