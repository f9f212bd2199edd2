"""Measuring the loaded model: reading, writing, and coming back to a long text from each tier.

It works in a cache of its own, which it then deletes.
"""

import random
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cache.cache import Cache
from cache.report import Place
from cache.settings import LARGEST, CacheSettings
from cache.spans import Entry, Mark
from cache.symbols import Symbols
from engine.chat import Sampling
from engine.commands import Bench
from engine.errors import CancelledError, RefusedError
from engine.events import Benched, Event, Progress, Revisit
from engine.model import Model
from engine.native.probe import restores_faithfully
from engine.native.sampler import sampler
from engine.sequences.switchboard import Switchboard

Result = TypeVar("Result")
Steps = Generator[None, None, Result]

MAX_TEXT_TOKENS = 19_000
_READING_SECONDS = 25
_WRITING_SECONDS = 8
_WRITTEN_TOKENS = 128
_QUESTION_TOKENS = 16
_QUICK_SECONDS = 1  # a revisit that takes less is timed three times
_SENTENCE = "the old miller carried his letters down to the river while a quiet market opened under the hill"


class BenchJob:
    def __init__(self, model: Model, request: Bench, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._live = model.live
        self._request = request
        self._emit = emit
        room = model.context.size - _QUESTION_TOKENS - _WRITTEN_TOKENS
        if room < max(request.tokens, _QUESTION_TOKENS):
            raise RefusedError(f"A context of {model.context.size:,} tokens is too small for this benchmark.")
        symbols = self._prose(_QUESTION_TOKENS + (request.tokens or min(room, MAX_TEXT_TOKENS)))
        self._text = symbols[:-_QUESTION_TOKENS]
        self._question = symbols[-_QUESTION_TOKENS:]

    def run(self) -> Steps[Benched]:
        self._model.switchboard.park()
        self._model.switchboard.reset()
        self._live.steer(self._model.identity)
        self._request.folder.mkdir(0o700, parents=True, exist_ok=True)
        ample = CacheSettings(ram_mib=LARGEST, min_free_mib=0, disk_mib=LARGEST)
        try:
            with (
                TemporaryDirectory(prefix="bench-", dir=self._request.folder) as scratch,
                closing(Cache(ample, Path(scratch))) as cache,
            ):
                return (yield from self._measure(Switchboard(self._live, cache, read_rate=0)))
        finally:
            self._model.switchboard.reset()

    def _measure(self, board: Switchboard) -> Steps[Benched]:
        yield from self._step("Warming up", 0)
        self._live.read(self._question.tolist(), logits=True)
        without_text = self._live.context.logits()
        self._live.rewind(0)
        reading_seconds = yield from self._read_text()
        text = self._live.symbols.copy()
        chat = Entry.of(self._model.identity, "Benchmark", text, [Mark("text", len(text))])
        board.switch(chat, text)
        yield from board.read(chat, text, logits=False)
        live_seconds, _, expected = self._ask(board, chat)
        writing_rate = yield from self._write()
        revisits = []
        for place in (Place.RAM, Place.DISK):
            rounds = []
            for _ in range(3 if live_seconds < _QUICK_SECONDS else 1):
                yield from self._step(f"Restoring what is {place}", 0.9)
                self._leave(board, place)
                rounds.append(self._ask(board, chat))
            seconds, read_tokens, logits = zip(*rounds, strict=True)
            difference = max(float(np.abs(each - expected).max()) for each in logits)
            matches = all(restores_faithfully(each, expected, without_text) for each in logits)
            is_restored = max(read_tokens) == len(self._question)
            revisits.append(Revisit(place, median(seconds), is_restored, difference, matches))
        return Benched(
            self._request.id,
            self._model.info,
            text_tokens=len(text),
            question_tokens=len(self._question),
            reading_seconds=reading_seconds,
            live_seconds=live_seconds,
            writing_rate=writing_rate,
            revisits=tuple(revisits),
            unrelated_difference=float(np.abs(without_text - expected).max()),
        )

    def _read_text(self) -> Steps[float]:
        """All of it if its length was asked for, or else as much as the time allows."""
        live = self._live
        seconds = 0.0
        while len(live) < len(self._text) and (self._request.tokens or seconds < _READING_SECONDS):
            share = max(
                len(live) / len(self._text), 0 if self._request.tokens else seconds / _READING_SECONDS
            )
            yield from self._step(f"Reading: {len(live):,} tokens", 0.7 * share)
            batch = self._text[len(live) : len(live) + live.context.batch_tokens]
            began = time.perf_counter()
            live.read(batch.tolist())
            seconds += time.perf_counter() - began
        return seconds

    def _write(self) -> Steps[float]:
        """Tokens a second, with the model's own sampling. It goes on past the end of a reply."""
        seconds = 0.0
        written = 0
        with sampler(self._live.context, Sampling(), 0, self._live.symbols) as sample:
            while written < _WRITTEN_TOKENS and seconds < _WRITING_SECONDS:
                yield from self._step("Writing", 0.8)
                began = time.perf_counter()
                self._live.read([sample()], logits=True)
                seconds += time.perf_counter() - began
                written += 1
        return written / seconds

    def _leave(self, board: Switchboard, place: Place) -> None:
        """Put other tokens into the model's memory, and leave the text in this tier alone."""
        board.park()
        board.reset()
        self._live.read(self._question.tolist())
        if place is Place.DISK:
            board.cache.write_back()
            board.cache.ram.clear()
        board.cache.flush()

    def _ask(self, board: Switchboard, chat: Entry) -> tuple[float, int, NDArray[np.float32]]:
        """The time until the logits for a first token are there, the tokens read, and those logits."""
        prompt = np.concatenate([self._text[: chat.tokens], self._question])
        began = time.perf_counter()
        board.switch(chat, prompt[:-1])
        reused = len(self._live)
        for _ in board.read(chat, prompt, logits=True):
            pass
        return time.perf_counter() - began, len(prompt) - reused, self._live.context.logits()

    def _step(self, label: str, fraction: float) -> Steps[None]:
        self._emit(Progress(self._request.id, label, fraction))
        yield
        if self._request.stop.is_set():
            raise CancelledError

    def _prose(self, tokens: int) -> Symbols:
        """Each word is at least one token."""
        words = random.Random(0).choices(_SENTENCE.split(), k=tokens)
        return self._model.prompter.tokenizer.encode(" ".join(words)).symbols[:tokens]
