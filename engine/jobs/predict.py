"""Finding what else the model could have written in place of a word of a reply."""

from collections.abc import Callable

import numpy as np

from engine.commands import Predict
from engine.events import Candidate, Event, Predicted, Progress
from engine.jobs.prefill import prefill
from engine.model import Model
from engine.native.context import Logits
from engine.scheduling.job import Steps
from engine.sequences.lease import Claim, Lease

MAX_CANDIDATES = 8


class PredictJob:
    """The reply is read up to the word as a draft is read ahead: it is never parked, and counts for nothing.

    The state stays resident, so a reply that goes on from the word has nothing left to read.
    """

    def __init__(self, model: Model, request: Predict, emit: Callable[[Event], None]) -> None:
        assert request.begun and request.word
        self._model = model
        self._request = request
        self._emit = emit
        self._prompt = model.prompter.for_reply(request.chat, request.sampling.max_tokens)
        self._written = model.prompter.resume(self._prompt, request.begun).symbols
        self._word_start, self._tail = self._start_of(request.word)
        # A state that cannot rewind would read all the reasoning again for each earlier word.
        self._stops = [self._start_of(request.begun.text)[0]] if request.begun.reasoning else []

    def run(self) -> Steps[Predicted]:
        pool = self._model.pool
        symbols = self._written[: self._word_start]
        target = self._model.target(self._request.chat, symbols, self._prompt.marks)
        earlier = pool.continued_by(target)
        lease: Lease = yield Claim(target, symbols, True, bool(earlier and earlier.parks_on_leave))
        start = len(lease.sequence)
        stops = [stop for stop in self._stops if stop < len(symbols)]
        for want in prefill(pool, lease, symbols, True, stops, is_ahead=True):
            done = max(0, len(lease.sequence) - start) / max(1, len(symbols) - start)
            self._emit(Progress(self._request.id, "Reading up to this word", done))
            yield want
        assert lease.sequence.logits is not None
        return Predicted(self._request.id, self._tail, self._candidates(lease.sequence.logits))

    def _start_of(self, ending: str) -> tuple[int, str]:
        """The token with which this ending of the reply begins, and the reply's text from that token on."""
        reply = self._written[len(self._prompt.symbols) :].tolist()
        pieces = [self._model.vocab.piece(token) for token in reply]
        start = len(pieces)
        missing_bytes = len(ending.encode())
        while start > 0 and (missing_bytes > 0 or _begins_inside_a_character(pieces[start])):
            start -= 1
            missing_bytes -= len(pieces[start])
        return len(self._prompt.symbols) + start, b"".join(pieces[start:]).decode(errors="replace")

    def _candidates(self, logits: Logits) -> tuple[Candidate, ...]:
        """The likeliest that are whole characters, and the one that was written however unlikely it is."""
        weights = np.exp(logits - logits.max(), dtype=np.float64)
        probabilities = weights / weights.sum()
        written = int(self._written[self._word_start])
        likeliest = np.argsort(-probabilities)[:MAX_CANDIDATES].tolist()
        candidates = []
        for token in dict.fromkeys([*likeliest, written]):
            text = self._model.prompter.tokenizer.visible(token).decode(errors="replace")
            is_end = self._model.vocab.ends_reply(token)
            if is_end or token == written or (text and "\N{REPLACEMENT CHARACTER}" not in text):
                probability = float(probabilities[token])
                candidates.append(Candidate("" if is_end else text, probability, token == written))
        return tuple(candidates)


def _begins_inside_a_character(piece: bytes) -> bool:
    """In UTF-8, these are the bytes that continue a character."""
    return b"\x80" <= piece < b"\xc0"
