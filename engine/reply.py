"""Writing one reply, a step at a time."""

import codecs
import random
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from cache.spans import Holding, Mark
from engine.chat import Turn
from engine.commands import Reply
from engine.events import Ending, Event, Finished, Progress, ReplyStats, Text, Totals
from engine.misses import explain_miss
from engine.model import Model
from engine.native.sampler import PENALTY_TOKENS, sampler
from engine.reasoning import ReasoningSplitter

_HEADER_TOKENS = 16  # enough of a prompt's end to see whether it opens the reasoning


class ReplyJob:
    """Looks at Stop after every step, and before it touches the model again."""

    def __init__(self, model: Model, request: Reply, totals: Totals, emit: Callable[[Event], None]) -> None:
        self._began = time.perf_counter()
        self._model, self._request, self._totals, self._emit = model, request, totals, emit
        self._prompt = model.prompter.for_reply(request.chat, request.sampling.max_tokens)
        self._seed = request.sampling.seed if request.sampling.seed >= 0 else random.randrange(2**31)
        self._reasoning: list[str] = []
        self._answer: list[str] = []
        self._written = 0
        self._first_token_at = 0.0

    def run(self) -> Iterator[None]:
        request, prompt, live = self._request, self._prompt, self._model.live
        board = self._model.switchboard
        marks = (*prompt.marks, Mark(request.id, self._model.context.size))
        target = Holding.of(board.identity, request.chat.title, prompt.symbols, marks)
        was_live = {mark.id for mark in board.occupant.marks} if board.occupant else set()
        known = board.switch(target, prompt.symbols[:-1])  # the last token is read for its logits
        reused, switch_seconds = len(live), time.perf_counter() - self._began
        miss, miss_turn = explain_miss(board.cache, request.chat, prompt, target, reused, known, was_live)
        read = yield from self._read(target)
        ending = yield from self._write()
        ended = time.perf_counter()
        first_token_at = self._first_token_at or ended
        self._totals.reused_tokens += reused
        self._totals.read_tokens += read
        if board.read_rate:
            self._totals.saved_seconds += max(0, reused / board.read_rate - switch_seconds)
        stats = ReplyStats(
            model=self._model.info.name,
            ending=ending,
            seed=self._seed,
            reused_tokens=reused,
            read_tokens=read,
            written_tokens=self._written,
            first_token_seconds=first_token_at - self._began,
            writing_seconds=ended - first_token_at,
            left_out=(prompt.left_out.start, prompt.left_out.stop),
            miss=miss,
            miss_turn=miss_turn,
        )
        self._emit(Finished(request.id, stats))

    def settle(self) -> Iterator[None]:
        """Bring the live sequence to the form that the next turn will begin with."""
        request, board = self._request, self._model.switchboard
        if not self._written or board.occupant is None or board.occupant.marks[-1].id != request.id:
            return
        reply = Turn(request.id, "assistant", "".join(self._answer), "".join(self._reasoning))
        chat = replace(request.chat, turns=(*request.chat.turns, reply))
        prompt = self._model.prompter.at_rest(chat, self._prompt.left_out)
        if len(prompt.symbols) <= self._model.context.size:
            target = Holding.of(board.identity, chat.title, prompt.symbols, prompt.marks)
            board.switch(target, prompt.symbols)
            yield from board.read(target, prompt.symbols, logits=False)

    def _read(self, target: Holding) -> Generator[None, None, int]:
        live, symbols = self._model.live, self._prompt.symbols
        start, total = len(live), len(symbols) - len(live)
        for _ in self._model.switchboard.read(target, symbols, logits=True):
            done = len(live) - start
            if total > live.context.batch_tokens:
                self._emit(Progress(self._request.id, f"Reading {done:,} of {total:,} tokens", done / total))
            yield
            if self._request.stop.is_set():
                return done
        return total

    def _write(self) -> Generator[None, None, Ending]:
        if self._request.stop.is_set():
            return Ending.STOPPED
        model, sampling = self._model, self._request.sampling
        recent = self._prompt.symbols[-PENALTY_TOKENS:].tolist()
        header = "".join(map(model.vocab.text, recent[-_HEADER_TOKENS:]))
        splitter = ReasoningSplitter(model.prompter.reasoning, header)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # holds back half a character
        ending = Ending.COMPLETE
        with sampler(model.context, sampling, self._seed, recent) as sample:
            while not model.vocab.ends_reply(token := sample()):
                self._first_token_at = self._first_token_at or time.perf_counter()
                self._written += 1
                self._say(*splitter.feed(decoder.decode(model.prompter.tokenizer.visible(token))))
                yield
                if early := self._early_ending():
                    ending = early
                    break
                model.live.read([token], logits=True)
        self._say(*splitter.finish())
        return ending

    def _early_ending(self) -> Ending | None:
        if self._request.stop.is_set():
            return Ending.STOPPED
        if self._written == self._request.sampling.max_tokens:
            return Ending.MAX_TOKENS
        return Ending.CONTEXT_FULL if len(self._model.live) + 1 >= self._model.context.size else None

    def _say(self, reasoning: str, answer: str) -> None:
        if reasoning or answer:
            self._reasoning.append(reasoning)
            self._answer.append(answer)
            self._emit(Text(self._request.id, reasoning, answer))
