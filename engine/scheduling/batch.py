"""What goes into one pass: a token of every reply that is being written, then slices of prompts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cache.symbols import INSIDE, Symbols
from engine.commands import Priority
from engine.native.context import Context, Run
from engine.scheduling.job import Decode, Job, Prefill

# A prompt that has been passed over for so many passes goes ahead of shorter ones.
_OVERDUE_PASSES = 8


@dataclass(eq=False)
class Writing:
    job: Job
    want: Decode
    proposal: list[int] = field(default_factory=list)

    @property
    def run(self) -> Run:
        sequence = self.job.held.sequence
        return Run(sequence.id, sequence.position, self.want.tokens + self.proposal, 1 + len(self.proposal))


@dataclass(frozen=True, eq=False)
class Slice:
    job: Job
    want: Prefill
    start: int
    end: int
    is_fork_point: bool = False  # others wait to fork off at its end, and not all may find room at once

    @property
    def symbols(self) -> Symbols:
        return self.want.symbols[self.start : self.end]

    @property
    def is_image(self) -> bool:
        return bool(self.want.symbols[self.start] < 0)

    @property
    def run(self) -> Run:
        sequence = self.job.held.sequence
        has_logits = self.want.logits and self.end == len(self.want.symbols)
        return Run(sequence.id, sequence.position, self.symbols.tolist(), int(has_logits))


@dataclass(frozen=True)
class Batch:
    writings: list[Writing]
    slices: list[Slice]  # an image is alone in its batch

    @property
    def parts(self) -> list[Writing | Slice]:
        return [*self.writings, *self.slices]

    @property
    def tokens(self) -> int:
        written = sum(len(each.want.tokens) + len(each.proposal) for each in self.writings)
        return written + sum(each.end - each.start for each in self.slices)


def next_batch(running: list[Job], fork_points: Mapping[Job, set[int]], context: Context, now: int) -> Batch:
    """A job's slice ends at any of its `fork_points`, where another is waiting to fork off."""
    writings = [Writing(job, job.want) for job in running if isinstance(job.want, Decode)]
    prefills = [(job, job.want) for job in running if isinstance(job.want, Prefill)]
    prefills.sort(key=lambda prefill: _reading_order(prefill[0], prefill[1], now))
    if not prefills:
        return Batch(writings, [])
    budget = _slice_tokens(*prefills[0], writings, context)
    slices: list[Slice] = []
    for job, want in prefills:
        start = len(job.held.sequence)
        stop = min(point for point in (want.stop, *fork_points.get(job, ())) if point > start)
        whole = Slice(job, want, start, _run_end(want.symbols, start, stop))
        if whole.is_image and not slices:
            return Batch([], [whole])
        # The first prompt may take the whole budget. Only its equals may hold it up, and only to end as well.
        is_equal = job.priority == prefills[0][0].priority
        if not slices or (is_equal and not whole.is_image and whole.end - start <= budget):
            end = min(whole.end, start + budget)
            is_fork_point = end in fork_points.get(job, ()) and end < len(want.symbols)
            slices.append(Slice(job, want, start, end, is_fork_point))
            budget -= end - start
    return Batch(writings, slices)


def _reading_order(job: Job, want: Prefill, now: int) -> tuple[Priority, bool, int]:
    is_overdue = now - job.served_at >= _OVERDUE_PASSES
    return job.priority, not is_overdue, len(want.symbols) - len(job.held.sequence)


def _slice_tokens(job: Job, want: Prefill, writings: list[Writing], context: Context) -> int:
    """Every reply stalls for as long as a pass takes, and on the CPU a whole batch takes seconds."""
    room = context.batch_tokens - sum(len(writing.want.tokens) for writing in writings)
    if any(writing.job.priority <= job.priority for writing in writings):
        return min(room, context.batch_tokens // 4)
    is_awaited = want.logits and not want.is_ahead
    return room if is_awaited or context.placement.gpu_layers else room // 2


def _run_end(symbols: Symbols, start: int, stop: int) -> int:
    """Where the text or the image that begins at `start` ends, if that is before `stop`."""
    rest = symbols[start + 1 : stop]
    ends = np.flatnonzero(rest != INSIDE if symbols[start] < 0 else rest < 0)
    return start + 1 + int(ends[0]) if len(ends) else stop
