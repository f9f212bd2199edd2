"""Measuring the loaded model: reading, writing, and coming back to a long text from each tier.

It works with a cache, a pool and a scheduler of its own, and then deletes them.
"""

import random
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from cache.cache import Cache
from cache.report import Place
from cache.settings import LARGEST, CacheSettings
from cache.spans import Entry, Mark
from cache.symbols import Symbols
from engine.chat import Sampling
from engine.commands import Bench, Priority
from engine.errors import RefusedError
from engine.events import Benched, Event, Progress, Revisit, SpeculationGain
from engine.jobs.prefill import prefill
from engine.jobs.writer import Writer
from engine.model import Model
from engine.native.context import Logits
from engine.native.probe import restores_faithfully
from engine.native.sampler import sampler
from engine.scheduling.job import Job, Prefill, Steps
from engine.scheduling.scheduler import Scheduler
from engine.sequences.lease import Claim, Lease
from engine.sequences.pool import SequencePool
from engine.speculation.acceptance import Acceptance
from engine.speculation.tree_proposer import TreeProposer

MAX_TEXT_TOKENS = 19_000
_READING_SECONDS = 25
_WRITING_SECONDS = 6
_WRITTEN_TOKENS = 128
_COPIED_TOKENS = 256
_QUESTION_TOKENS = 16
_QUICK_SECONDS = 1  # a revisit that takes less is timed three times
_SENTENCE = "the old miller carried his letters down to the river while a quiet market opened under the hill"


class BenchJob:
    def __init__(self, model: Model, request: Bench, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._request = request
        self._emit = emit
        room = model.context.size - _QUESTION_TOKENS - _COPIED_TOKENS
        if room < max(request.tokens, _QUESTION_TOKENS):
            raise RefusedError(f"A context of {model.context.size:,} tokens is too small for this benchmark.")
        self._text_tokens = request.tokens or min(room, MAX_TEXT_TOKENS)

    def run(self) -> Generator[None, None, Benched]:
        model = self._model
        model.pool.park_all()
        model.pool.residents.reset()
        self._request.folder.mkdir(0o700, parents=True, exist_ok=True)
        ample = CacheSettings(ram_mib=LARGEST, min_free_mib=0, disk_mib=LARGEST)
        try:
            with (
                TemporaryDirectory(prefix="bench-", dir=self._request.folder) as scratch,
                closing(Cache(ample, Path(scratch))) as cache,
            ):
                pool = SequencePool(model.context, model.pool.memory, cache)
                scheduler = Scheduler(model.decoder, pool)
                measuring = _Measuring(model, pool, self._request, self._text_tokens, self._emit)
                job = Job(self._request.id, Priority.PERSON, measuring.run(), self._request.stop)
                for _ in scheduler.run(job):
                    scheduler.step()
                    yield
                benched: Benched = job.result
                return benched
        finally:
            model.pool.residents.reset()


@dataclass(frozen=True)
class _Answer:
    seconds: float  # until the logits for a first token were there
    read_tokens: int
    logits: Logits


class _Measuring:
    def __init__(
        self,
        model: Model,
        pool: SequencePool,
        request: Bench,
        text_tokens: int,
        emit: Callable[[Event], None],
    ) -> None:
        self._model = model
        self._pool = pool
        self._request = request
        self._emit = emit
        words = random.Random(0).choices(_SENTENCE.split(), k=text_tokens + _QUESTION_TOKENS)
        symbols = model.prompter.tokenizer.encode(" ".join(words)).symbols  # a word is at least one token
        self._text = symbols[:text_tokens]
        self._question = symbols[text_tokens : text_tokens + _QUESTION_TOKENS]

    def run(self) -> Steps[Benched]:
        self._tell("Warming up", 0)
        unrelated = Entry.of(self._model.identity, "", self._question, [])
        without_text = yield from self._ask(unrelated, self._question)
        reading_seconds = yield from self._read_text()
        chat = self._chat()
        prompt = np.concatenate([self._text, self._question])
        live = yield from self._ask(chat, prompt)
        writing_rate = yield from self._write(chat, prompt)
        speculation = yield from self._copy(chat, prompt)
        revisits = []
        for place in (Place.RAM, Place.DISK):
            answers = []
            for _ in range(3 if live.seconds < _QUICK_SECONDS else 1):
                self._tell(f"Restoring what is {place}", 0.9)
                yield from self._leave(unrelated, place)
                answers.append((yield from self._ask(chat, prompt)))
            revisits.append(_revisit(place, answers, live.logits, without_text.logits))
        return Benched(
            self._request.id,
            self._model.info,
            text_tokens=len(self._text),
            question_tokens=len(self._question),
            reading_seconds=reading_seconds,
            live_seconds=live.seconds,
            writing_rate=writing_rate,
            speculation=speculation,
            revisits=tuple(revisits),
            unrelated_difference=float(np.abs(without_text.logits - live.logits).max()),
        )

    def _chat(self) -> Entry:
        return Entry.of(self._model.identity, "Benchmark", self._text, [Mark("text", len(self._text))])

    def _read_text(self) -> Steps[float]:
        """All of it if its length was asked for. Or else the text ends where the time does."""
        self._pool.residents.reset()
        lease: Lease = yield Claim(self._chat(), self._text)
        began = time.perf_counter()
        share = 0.0
        while share < 1:
            self._tell(f"Reading: {len(lease.sequence):,} tokens", 0.7 * share)
            yield Prefill(self._text, len(self._text), logits=True)
            seconds = time.perf_counter() - began
            time_share = 0 if self._request.tokens else seconds / _READING_SECONDS
            share = max(len(lease.sequence) / len(self._text), time_share)
        self._text = lease.sequence.symbols.copy()
        lease.sequence.take_checkpoint()
        return seconds

    def _ask(self, chat: Entry, prompt: Symbols) -> Steps[_Answer]:
        began = time.perf_counter()
        lease: Lease = yield Claim(chat, prompt, logits=True)
        reused = len(lease.sequence)
        yield from prefill(self._pool, lease, prompt, logits=True)
        assert lease.sequence.logits is not None
        return _Answer(time.perf_counter() - began, len(prompt) - reused, lease.sequence.logits.copy())

    def _write(self, chat: Entry, prompt: Symbols) -> Steps[float]:
        """Tokens a second, with the model's own sampling. It goes on past a reply's end."""
        self._tell("Writing", 0.75)
        lease: Lease = yield Claim(chat, prompt, logits=True)
        with sampler(self._model.context.weights, Sampling(), 0, prompt) as sample:
            writer = Writer(self._pool, lease, prompt, sample)
            yield from writer.write()  # the first pass leaves a core to the window
            rate, _ = yield from _timed(writer, _WRITTEN_TOKENS)
        return rate

    def _copy(self, chat: Entry, prompt: Symbols) -> Steps[SpeculationGain | None]:
        """The most that speculation gains: each token is sampled, and then replaced by the text's next."""
        if not self._pool.memory.can_speculate:
            return None
        self._tell("Writing text that recurs", 0.8)
        lease: Lease = yield Claim(chat, prompt, logits=True)
        yield from prefill(self._pool, lease, prompt, logits=True)
        copied = iter(np.resize(self._text, _COPIED_TOKENS).tolist())
        with sampler(self._model.context.weights, Sampling(), 0, prompt) as pick:

            def sample(logits: Logits) -> int:
                pick(logits)
                return int(next(copied))

            writer = Writer(self._pool, lease, prompt, sample)
            writer.proposer = TreeProposer([], prompt, _COPIED_TOKENS, Acceptance())
            writer.proposer.extend(writer.tokens)
            return SpeculationGain(*(yield from _timed(writer, _COPIED_TOKENS)))

    def _leave(self, unrelated: Entry, place: Place) -> Steps[None]:
        """Put other tokens into the model's memory, and leave the text in this tier alone."""
        cache = self._pool.cache
        self._pool.park_all()
        yield Claim(unrelated, self._question[:0])
        for sequence in self._pool.residents.idle:
            self._pool.residents.remove(sequence)
        yield from self._ask(unrelated, self._question)
        if place is Place.DISK:
            cache.write_back()
            cache.ram.clear()
        cache.flush()

    def _tell(self, label: str, fraction: float) -> None:
        self._emit(Progress(self._request.id, label, fraction))


def _timed(writer: Writer, max_tokens: int) -> Steps[tuple[float, float]]:
    """Tokens a second, and tokens a pass."""
    began = time.perf_counter()
    start = len(writer.tokens)
    passes = 0
    while len(writer.tokens) < max_tokens and time.perf_counter() - began < _WRITING_SECONDS:
        yield from writer.write(max_tokens - len(writer.tokens))
        passes += 1
    written = len(writer.tokens) - start
    return written / (time.perf_counter() - began), written / passes


def _revisit(place: Place, answers: list[_Answer], expected: Logits, unrelated: Logits) -> Revisit:
    return Revisit(
        place,
        seconds=median(answer.seconds for answer in answers),
        is_restored=all(answer.read_tokens == _QUESTION_TOKENS for answer in answers),
        logit_difference=max(float(np.abs(answer.logits - expected).max()) for answer in answers),
        matches=all(restores_faithfully(answer.logits, expected, unrelated) for answer in answers),
    )
