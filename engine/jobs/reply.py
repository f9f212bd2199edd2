"""Writing one reply, a step at a time."""

import codecs
import random
import time
from collections.abc import Callable, Generator
from contextlib import nullcontext
from dataclasses import replace

from cache.spans import Entry, Mark
from engine.commands import Generate, Priority
from engine.errors import RefusedError
from engine.events import Delta, Ending, Event, Finished, Progress, ReplyStats, Totals
from engine.jobs.follow_up import FollowUp
from engine.jobs.misses import explain_miss
from engine.messages import Message
from engine.model import Model
from engine.native.sampler import sampler
from engine.output.stop_strings import StopFilter


class ReplyJob:
    """Looks at Stop after every step, and before it touches the model again."""

    def __init__(
        self, model: Model, request: Generate, totals: Totals, emit: Callable[[Event], None]
    ) -> None:
        self._began = time.perf_counter()
        self._model, self._request, self._totals, self._emit = model, request, totals, emit
        chat = request.chat
        if model.vision is None and chat.messages[-1].has_image:
            raise RefusedError(
                f"{model.info.name} cannot see images. Remove the image, or load a model that can."
            )
        self._prompt = model.prompter.for_reply(
            chat, request.sampling.max_tokens, request.on_overflow == "trim"
        )
        self._message_id = request.message_id or request.id
        self._stop_filter = StopFilter(request.stop_strings)
        self._seed = request.sampling.seed if request.sampling.seed >= 0 else random.randrange(2**31)
        self._written = 0
        self._first_token_at = 0.0
        begun = request.begun or Message.of("", "assistant", "")
        self._reasoning = [begun.reasoning]
        self._answer = [begun.text]
        self._splitter = model.prompter.splitter_after(self._prompt, begun)
        if request.begun:
            self._prompt = model.prompter.resume(self._prompt, request.begun)

    def run(self) -> Generator[None, None, Finished]:
        request, prompt, live = self._request, self._prompt, self._model.live
        board = self._model.switchboard
        marks = (*prompt.marks, Mark(self._message_id, self._model.context.size))
        target = board.target(request.chat, prompt.symbols, marks)
        was_live = board.occupant
        known = board.switch(target, live.reusable_part(prompt.symbols))
        board.is_disk_cleared = False  # only now, since the switch parks the conversation from before
        reused, switch_seconds = len(live), time.perf_counter() - self._began
        miss, miss_turn = explain_miss(board.cache, request.chat, prompt, target, reused, known, was_live)
        ahead = live.claim_ahead()
        reused -= ahead
        read = yield from self._read(target)
        ending = yield from self._write(target)
        ended = time.perf_counter()
        first_token_at = self._first_token_at or ended
        self._totals.reused_tokens += reused
        self._totals.read_tokens += read
        self._totals.ahead_tokens += ahead
        if board.read_rate:
            self._totals.saved_seconds += max(0, reused / board.read_rate - switch_seconds)
        stats = ReplyStats(
            model=self._model.info.name,
            ending=ending,
            seed=self._seed,
            reused_tokens=reused,
            read_tokens=read,
            ahead_tokens=ahead,
            written_tokens=self._written,
            first_token_seconds=first_token_at - self._began,
            writing_seconds=ended - first_token_at,
            left_out=(prompt.left_out.start, prompt.left_out.stop),
            miss=miss,
            miss_turn=miss_turn,
        )
        return Finished(request.id, stats)

    def follow_up(self) -> FollowUp | None:
        reply = Message.of(self._message_id, "assistant", "".join(self._answer), "".join(self._reasoning))
        chat = replace(self._request.chat, messages=(*self._request.chat.messages, reply))
        return FollowUp(chat, self._prompt.left_out, self._request.wants_title) if self._written else None

    def _read(self, target: Entry) -> Generator[None, None, int]:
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

    def _write(self, target: Entry) -> Generator[None, None, Ending]:
        if self._request.stop.is_set():
            return Ending.STOPPED
        if self._request.reads_only:
            return Ending.MAX_TOKENS
        model, sampling = self._model, self._request.sampling
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # holds back half a character
        ending = Ending.COMPLETE
        with sampler(model.context, sampling, self._seed, self._prompt.symbols) as sample:
            while not model.vocab.ends_reply(token := sample()):
                self._first_token_at = self._first_token_at or time.perf_counter()
                self._written += 1
                self._say(*self._splitter.feed(decoder.decode(model.prompter.tokenizer.visible(token))))
                if self._written == 2:  # the first token is out
                    model.switchboard.cache.pause_writes(False)
                    if (
                        self._request.priority is Priority.PROGRAM
                    ):  # a program may leave no idle moment before the next
                        model.switchboard.expect_park()
                yield
                if self._written == 1 and not (self._request.begun or self._request.stop.is_set()):
                    model.switchboard.secure_regeneration(target, self._prompt.symbols)
                if early := self._early_ending():
                    ending = early
                    break
                is_being_shown = self._written == 1  # the first token, which needs a core to be drawn or sent
                with model.context.leaving_a_core() if is_being_shown else nullcontext():
                    model.live.read([token], logits=True)
        self._say(*self._splitter.finish(), is_last=True)
        return ending

    def _early_ending(self) -> Ending | None:
        if self._stop_filter.has_stopped:
            return Ending.COMPLETE
        if self._request.stop.is_set():
            return Ending.STOPPED
        if self._written == self._request.sampling.max_tokens:
            return Ending.MAX_TOKENS
        return Ending.CONTEXT_FULL if len(self._model.live) + 1 >= self._model.context.size else None

    def _say(self, reasoning: str, answer: str, is_last: bool = False) -> None:
        answer = self._stop_filter.feed(answer, is_last)
        if reasoning or answer:
            self._reasoning.append(reasoning)
            self._answer.append(answer)
            self._emit(Delta(self._request.id, reasoning, answer))
