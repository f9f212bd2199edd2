"""Running a batch through the model, and measuring what that takes."""

import time
from collections import deque
from contextlib import nullcontext

from cache.symbols import Symbols, positions_in
from engine.native.context import Context, Logits
from engine.native.heads import Heads
from engine.native.steering import Steering
from engine.native.vision import Vision
from engine.observer import Observer
from engine.scheduling.batch import Batch
from engine.scheduling.courtesy import should_leave_a_core
from engine.speculation.costs import PassCosts

# Fewer tokens than this in a batch say little about how fast the model reads.
_TIMED_BATCH = 32


class ReadRate:
    """In tokens a second."""

    def __init__(self, earlier: float) -> None:
        self._earlier = earlier
        self._tokens = 0
        self._seconds = 0.0
        self._recent: deque[float] = deque(maxlen=3)

    @property
    def overall(self) -> float:
        return self._tokens / self._seconds if self._tokens else self._earlier

    @property
    def recent(self) -> float:
        """The best of the last few batches. Small ones can be far slower than the overall rate says."""
        return max(self._recent, default=0)

    def record(self, tokens: int, seconds: float) -> None:
        self._recent.append(tokens / seconds)
        if tokens >= _TIMED_BATCH:
            self._tokens += tokens
            self._seconds += seconds


class Decoder:
    def __init__(
        self,
        context: Context,
        heads: Heads | None,
        vision: Vision | None,
        observer: Observer,
        read_rate: float,
    ) -> None:
        self.context = context
        self.observer = observer
        self.steering = Steering(context)
        self.read_rate = ReadRate(read_rate)
        # Another reply can cost more than a proposed token, so each number of replies is timed apart.
        self.costs_by_replies = {
            replies: PassCosts(is_on_card=context.is_all_on_card)
            for replies in range(1, context.placement.sequences + 1)
        }
        self._heads = heads
        self._vision = vision

    def decode(self, batch: Batch) -> list[list[Logits]]:
        """The rows of logits for each of the batch's parts. The next pass overwrites them."""
        parts = batch.parts
        sequence = parts[0].job.held.sequence
        runs = [part.run for part in parts]
        self.steering.apply(sequence.identity.steering)
        self.observer.on_pass({part.job.id: run for part, run in zip(parts, runs, strict=True)})
        if batch.slices and batch.slices[0].is_image:
            self._decode_image(sequence.id, sequence.position, batch.slices[0].symbols)
            return [[]]
        leaves_a_core = should_leave_a_core(batch, self.context)
        began = time.perf_counter()
        with self.context.leaving_a_core() if leaves_a_core else nullcontext():
            rows = self.context.decode(runs)
        model_seconds = time.perf_counter() - began
        if self._heads:
            self._heads.follow(runs)
        if leaves_a_core:
            return rows
        if batch.slices:
            self.read_rate.record(batch.tokens, time.perf_counter() - began)
        else:
            self._record_cost(batch, model_seconds)
        return rows

    def _decode_image(self, sequence: int, position: int, symbols: Symbols) -> None:
        assert self._vision is not None
        self._vision.decode(sequence, position, symbols)
        if self._heads:
            self._heads.end_at(sequence, position + positions_in(symbols))

    def _record_cost(self, batch: Batch, seconds: float) -> None:
        """Costs are only ratios, so the heads are told how many seconds a pass without proposals takes."""
        costs = self.costs_by_replies[len(batch.writings)]
        costs.record(batch.tokens, seconds)
        if not self._heads:
            return
        plain_cost = costs.cost(len(batch.writings))
        cost = costs.cost(batch.tokens)
        if plain_cost and cost:
            self._heads.context.model_pass_seconds = seconds * plain_cost / cost
