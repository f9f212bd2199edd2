"""Writing one reply."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cache.checkpoints import regeneration_point
from cache.spans import Mark
from engine.commands import Generate
from engine.errors import CancelledError, RefusedError
from engine.events import Ending, Event, Finished, Progress, ReplyStats, Totals
from engine.jobs.follow_up import FollowUp
from engine.jobs.misses import explain_miss
from engine.jobs.prefill import prefill
from engine.jobs.speaker import Speaker
from engine.jobs.writer import Writer
from engine.messages import Message
from engine.model import Model
from engine.native.sampler import sampler
from engine.scheduling.job import Steps
from engine.sequences.lease import Claim, Lease
from engine.speculation.proposers import proposer_for


class ReplyJob:
    def __init__(
        self, model: Model, request: Generate, totals: Totals, emit: Callable[[Event], None]
    ) -> None:
        self._began = time.perf_counter()
        self._model = model
        self._request = request
        self._totals = totals
        self._emit = emit
        chat = request.chat
        if model.vision is None and chat.messages[-1].has_image:
            raise RefusedError(
                f"{model.info.name} cannot see images. Remove the image, or load a model that can."
            )
        self._prompt = model.prompter.for_reply(
            chat, request.sampling.max_tokens, request.on_overflow == "trim"
        )
        self._message_id = request.message_id or request.id
        self._seed = request.sampling.seed if request.sampling.seed >= 0 else random.randrange(2**31)
        self._speaker = Speaker(model, request, self._prompt, emit)
        if request.begun:
            self._prompt = model.prompter.resume(self._prompt, request.begun)
        self._writer: Writer | None = None
        self._first_token_at = 0.0

    @property
    def prompt_tokens(self) -> int:
        return len(self._prompt.symbols)

    def run(self) -> Steps[Finished]:
        model = self._model
        pool = model.pool
        prompt = self._prompt
        marks = (*prompt.marks, Mark(self._message_id, model.context.size))
        target = model.target(self._request.chat, prompt.symbols, marks)
        were_resident = pool.owners
        lease: Lease = yield Claim(target, prompt.symbols, logits=True)
        pool.is_disk_cleared = False
        lease.sequence.is_off_disk = False
        start = len(lease.sequence)
        miss, miss_turn = explain_miss(pool.cache, self._request.chat, prompt, lease, were_resident)
        pool.cache.journal.clear_eviction_reasons(target.ids)
        ahead = lease.sequence.ahead_tokens
        lease.sequence.clear_ahead(start)
        try:
            yield from self._read(lease)
            ending = yield from self._write(lease)
        except CancelledError:
            ending = Ending.STOPPED
        self._speaker.stream.finish()
        ended = time.perf_counter()
        first_token_at = self._first_token_at or ended
        writer = self._writer
        stats = ReplyStats(
            model=model.info.name,
            ending=ending,
            seed=self._seed,
            reused_tokens=start - ahead,
            read_tokens=(len(prompt.symbols) if writer else max(start, len(lease.sequence))) - start,
            ahead_tokens=ahead,
            written_tokens=self._speaker.written_tokens,
            first_token_seconds=first_token_at - self._began,
            writing_seconds=ended - first_token_at,
            left_out=(prompt.left_out.start, prompt.left_out.stop),
            miss=miss,
            miss_turn=miss_turn,
            proposed_tokens=writer.proposed_tokens if writer else 0,
            accepted_tokens=writer.accepted_tokens if writer else 0,
            stop_string=self._speaker.stream.stop_string,
        )
        self._add_to_totals(stats, lease.seconds)
        return Finished(self._request.id, stats)

    def follow_up(self) -> FollowUp | None:
        """After a call the next request is on its way, and only that shows how the reply is sent back."""
        stream = self._speaker.stream
        if not self._speaker.written_tokens or stream.has_calls:
            return None
        request = self._request
        reply = Message.of(self._message_id, "assistant", stream.answer, stream.reasoning)
        chat = replace(request.chat, messages=(*request.chat.messages, reply))
        return FollowUp(chat, self._prompt.left_out, request.wants_title, request.priority)

    def _read(self, lease: Lease) -> Steps[None]:
        start = len(lease.sequence)
        total = len(self._prompt.symbols) - start
        for want in prefill(self._model.pool, lease, self._prompt.symbols, logits=True):
            if total > self._model.context.batch_tokens:
                done = max(0, len(lease.sequence) - start)
                self._emit(Progress(self._request.id, f"Reading {done:,} of {total:,} tokens", done / total))
            yield want

    def _write(self, lease: Lease) -> Steps[Ending]:
        request = self._request
        model = self._model
        if request.reads_only:
            return Ending.MAX_TOKENS
        if request.stop.is_set():
            return Ending.STOPPED
        speaker = self._speaker
        symbols = self._prompt.symbols
        with sampler(
            model.context.weights, request.sampling, self._seed, symbols, speaker.constraint
        ) as pick:
            writer = self._writer = Writer(model.pool, lease, symbols, partial(speaker.sample, pick))
            self._first_token_at = time.perf_counter()
            if ending := self._ending():
                return ending
            yield None
            yield from self._after_first_token(lease, writer)
            while True:
                yield from writer.write(self._room)
                if ending := self._ending():
                    return ending

    def _ending(self) -> Ending | None:
        speaker = self._speaker
        if speaker.error:
            raise speaker.error
        if speaker.has_ended:
            return Ending.COMPLETE
        if speaker.written_tokens == self._request.sampling.max_tokens:
            return Ending.MAX_TOKENS
        return None if self._room else Ending.CONTEXT_FULL

    @property
    def _room(self) -> int:
        """How many more tokens may be written."""
        limit = self._model.context.size - len(self._prompt.symbols)
        return min(limit, self._request.sampling.max_tokens or limit) - self._speaker.written_tokens

    def _after_first_token(self, lease: Lease, writer: Writer) -> Steps[None]:
        """The work that was put off so that the first token need not wait for it."""
        model = self._model
        if not self._request.begun:
            yield from self._secure_regeneration(lease)
        yield from model.pool.tidy(spared=2)  # programs may leave no idle moment for it
        if self._request.speculates and model.pool.memory.can_speculate:
            marks = zip(self._request.chat.segments, self._prompt.marks, strict=True)
            question_end = next((mark.end for segment, mark in marks if segment.role == "user"), 0)
            writer.proposer = proposer_for(model.pool, lease, question_end, self._room + 1, model.acceptance)
            writer.proposer.extend(writer.tokens)

    def _secure_regeneration(self, lease: Lease) -> Steps[None]:
        """Take the checkpoint before the reply, if reading the draft ahead passed that place without one.

        This reads the last few tokens of the prompt again. A fork leaves it to its source.
        """
        pool = self._model.pool
        position = regeneration_point(lease.target)
        if not lease.is_fork and position in pool.checkpoints.to_take(lease.sequence, lease.target, position):
            pool.rewind(lease, position)
            yield from prefill(pool, lease, self._prompt.symbols, logits=True)
        pool.checkpoints.drop_drafts(lease.sequence, lease.target)

    def _add_to_totals(self, stats: ReplyStats, restoring_seconds: float) -> None:
        self._totals.reused_tokens += stats.reused_tokens
        self._totals.read_tokens += stats.read_tokens
        self._totals.ahead_tokens += stats.ahead_tokens
        if read_rate := self._model.decoder.read_rate.overall:
            self._totals.saved_seconds += max(0, stats.reused_tokens / read_rate - restoring_seconds)
