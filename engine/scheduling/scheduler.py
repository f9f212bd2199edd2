"""The one owner of the model. `Scheduler.step` is all that ever happens to it."""

from collections import defaultdict
from collections.abc import Generator
from typing import Any

from engine.errors import CancelledError, EngineError
from engine.native.context import Logits
from engine.scheduling import turns
from engine.scheduling.admission import jobs_to_pause, leader_of
from engine.scheduling.batch import Batch, Slice, Writing, next_batch
from engine.scheduling.courtesy import should_pause_disk_writes
from engine.scheduling.decoder import Decoder
from engine.scheduling.job import Decoded, Job
from engine.sequences.lease import Claim
from engine.sequences.pool import SequencePool
from engine.speculation.speculator import Speculator


class Scheduler:
    def __init__(self, decoder: Decoder, pool: SequencePool) -> None:
        self.jobs: list[Job] = []  # in the order they came
        self._decoder = decoder
        self._pool = pool
        self._speculator = Speculator(decoder.costs_by_replies, pool.memory)
        self._passes = 0

    def run(self, job: Job) -> Generator[None, None, Any]:
        """Add the job, and yield until steps have brought it to its end. Closing this ends it at once."""
        job.waiting_since = self._passes
        self.jobs.append(job)
        try:
            while not job.is_done:
                yield
        finally:
            if not job.is_done:
                self._resume(job, CancelledError())
        if job.error:
            raise job.error
        return job.result

    def step(self) -> None:
        """At most one pass through the model."""
        self.end_stopped()
        self._share_the_cpu()
        self._advance([job for job in self.jobs if job.lease is None])
        self._admit()
        self._advance(self._running)
        involved = self._running
        try:
            batch = self._next_batch()
            if batch.parts:
                involved = [part.job for part in batch.parts]
                rows = self._decoder.decode(batch)
                self._accept(batch, rows)
        except Exception as error:
            self._fail(involved, error)
        else:
            self._advance([part.job for part in batch.parts])

    def end_stopped(self) -> None:
        for job in self.jobs.copy():
            if job.stop.is_set() or job.is_displaced:
                self._resume(job, CancelledError())

    @property
    def _running(self) -> list[Job]:
        return [job for job in self.jobs if job.is_running]

    # Admitting

    def _admit(self) -> None:
        """In order. Nobody overtakes a job that has no room yet, or a large one would wait for ever.

        But a turn that begins now may as well be shared, as by all the jobs of one steering mode.
        """
        waiting = [job for job in self.jobs if job.is_waiting]
        is_held_up = False
        for job in sorted(waiting, key=lambda job: turns.waiting_order(job, self._passes)):
            running = self._running
            job.held_up_by = None
            if job.is_displaced or leader_of(job, running):
                continue
            is_new_turn = all(other.running_since == self._passes for other in running)
            may_begin = is_new_turn or not is_held_up
            paused = jobs_to_pause(job, running, self._pool, self._passes) if may_begin else None
            if paused is None:
                job.held_up_by = min(other.priority for other in running)
                is_held_up = True
                continue
            for other in paused:
                other.held.is_running = False
            try:
                self._start(job)
            except Exception as error:
                self._fail([job], error)
            self._advance([job])

    def _start(self, job: Job) -> None:
        job.running_since = self._passes
        job.waiting_since = self._passes
        job.served_at = self._passes
        if isinstance(job.want, Claim):
            job.lease = self._pool.acquire(job.want, job.priority)
            job.answer = job.lease
            job.want = None
            return
        length = len(job.held.sequence)
        self._pool.resume(job.held)
        if len(job.held.sequence) < length:  # its state was lost, so it must think again about what it wants
            job.want = None

    # A pass

    def _next_batch(self) -> Batch:
        """Writing first, then slices of prompts. Other sequences make room, the least needed first."""
        residents = self._pool.residents
        while True:
            batch = next_batch(self._running, self._fork_points(), self._decoder.context, self._passes)
            spare_cells = residents.free_cells - batch.tokens
            if spare_cells >= 0:
                break
            residents.evict(residents.eviction_order()[0])
        if batch.writings and not batch.slices:
            self._speculator.propose(batch.writings, spare_cells)
        for writing in batch.writings:
            if writing.proposal:
                writing.job.held.sequence.expect_proposal()
        return batch

    def _fork_points(self) -> dict[Job, set[int]]:
        points = defaultdict(set)
        for job in self.jobs:
            if followed := leader_of(job, self._running):
                leader, shared = followed
                points[leader].add(shared)
        return points

    def _accept(self, batch: Batch, rows: list[list[Logits]]) -> None:
        self._passes += 1
        for job in self._running:
            job.waiting_since = self._passes
        for part, own_rows in zip(batch.parts, rows, strict=True):
            if isinstance(part, Writing):
                self._accept_writing(part, own_rows)
            else:
                self._accept_slice(part, own_rows)
            part.job.want = None

    def _accept_slice(self, part: Slice, rows: list[Logits]) -> None:
        job = part.job
        sequence = job.held.sequence
        sequence.append(part.symbols)
        if rows:
            sequence.logits = rows[0].copy()
        if part.want.is_ahead:
            sequence.mark_as_ahead(part.start)
        if part.is_fork_point:
            self._pool.checkpoints.take(sequence, job.held.target, is_fork=True)
        job.read_tokens += part.end - part.start
        job.served_at = self._passes

    def _accept_writing(self, part: Writing, rows: list[Logits]) -> None:
        """Every token is sampled from the model. A proposed one only lets the next row be used."""
        job = part.job
        vocab = self._decoder.context.weights.vocab
        tokens = []
        for row, proposed in zip(rows, [*part.proposal, None], strict=True):
            tokens.append(part.want.sample(row))
            if tokens[-1] != proposed or vocab.ends_reply(tokens[-1]):
                break
        kept = part.want.tokens + tokens[:-1]
        if part.proposal:
            job.held.sequence.settle_proposal(kept, rejected=len(rows) - len(tokens))
        else:
            job.held.sequence.append(kept)
        job.answer = Decoded(tokens, proposed=len(part.proposal))
        job.read_tokens += len(kept)
        job.has_decoded = True

    # Running the jobs' own code

    def _advance(self, jobs: list[Job]) -> None:
        """Those that have what they wanted. One job's code can suspend another, which then waits."""
        for job in jobs:
            if job in self.jobs and job.want is None and not job.is_waiting:
                self._resume(job)

    def _resume(self, job: Job, error: Exception | None = None) -> None:
        answer = job.answer
        job.answer = None
        try:
            job.want = job.steps.throw(error) if error else job.steps.send(answer)
        except StopIteration as end:
            job.result = end.value
            self._retire(job)
        except Exception as failure:
            job.error = failure
            if job.lease and failure is not error and not isinstance(failure, EngineError):
                self._pool.residents.reset()
            self._retire(job)
        else:
            if isinstance(job.want, Claim):
                self._release(job)

    def _fail(self, jobs: list[Job], error: Exception) -> None:
        """The model's memory can no longer be trusted. The other jobs read their state again, and go on."""
        self._pool.residents.reset()
        for job in jobs:
            self._resume(job, error)

    def _retire(self, job: Job) -> None:
        job.is_done = True
        self.jobs.remove(job)
        self._release(job)
        self._share_the_cpu()

    def _share_the_cpu(self) -> None:
        self._pool.cache.pause_writes(should_pause_disk_writes(self.jobs))

    def _release(self, job: Job) -> None:
        if lease := job.lease:
            job.lease = None
            self._pool.release(lease)
