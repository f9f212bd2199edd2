"""Reading before the user asks: the chat that is open, then the draft and the template's closing tokens."""

from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from cache.spans import Entry
from cache.symbols import INSIDE, Symbols
from engine.commands import Estimate
from engine.errors import RefusedError
from engine.events import Estimated, Event
from engine.jobs.prefill import prefill
from engine.model import Model
from engine.scheduling.job import Steps
from engine.sequences import parking
from engine.sequences.lease import Claim, Lease


class ReadAhead:
    """Making one tells what sending the draft would cost."""

    def __init__(self, model: Model, request: Estimate, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._request = request
        self._emit = emit
        self._chat = replace(request.chat, messages=(*request.chat.messages, request.draft))
        whole = model.prompter.build(self._chat)
        self._prompt = whole
        with suppress(RefusedError):
            self._prompt = model.prompter.fit(self._chat, whole, request.max_tokens)
        self._history = self._prompt.marks[: len(request.chat.segments)]
        self.is_drafting = request.is_drafting
        symbols = self._prompt.symbols
        ends = [0, *(mark.end for mark in whole.marks)][len(self._history) :]
        self._cost = Estimated(
            request.id,
            tokens=len(whole.symbols),
            draft_tokens=tuple(end - start for start, end in pairwise(ends)),
            unread_tokens=len(symbols) - model.pool.reusable_tokens(model.identity_of(self._chat), symbols),
            fits=len(symbols) < model.context.size,
            leaves_out=bool(self._prompt.left_out),
        )
        emit(self._cost)

    def holds_any(self, ids: Set[str]) -> bool:
        return any(mark.id in ids for mark in self._history)

    def run(self) -> Steps[None]:
        pool = self._model.pool
        history_end = self._history[-1].end if self._history else 0
        symbols = self._prompt.symbols if self.is_drafting else self._prompt.symbols[:history_end]
        if not self._cost.fits or not len(symbols):
            return
        target = self._model.target(self._chat, symbols, self._prompt.marks)
        history = replace(target, marks=self._history)  # all that may ever be parked
        earlier = pool.continued_by(history)
        was_kept = earlier is not None and earlier.parks_on_leave
        is_in_use = self.is_drafting or self._request.is_changed
        if not (is_in_use or was_kept):
            self._make_way(history, symbols)
            if not self._is_harmless(history, symbols):
                return
        segments = self._request.chat.segments
        has_replies = any(segment.role == "assistant" and not segment.pinned for segment in segments)
        parks_on_leave = was_kept or (is_in_use and has_replies)
        lease: Lease = yield Claim(history, symbols, self.is_drafting, parks_on_leave)
        ends = [history_end, *(mark.end for mark in self._prompt.marks[len(self._history) :])]
        try:
            for want in prefill(
                pool, lease, symbols, self.is_drafting, self._stops(lease, ends), is_ahead=True
            ):
                self._tell_progress(lease)
                yield want
        finally:
            pool.checkpoints.thin_draft(lease.sequence, ends)
        self._tell_progress(lease)

    def _is_harmless(self, history: Entry, symbols: Symbols) -> bool:
        """A chat that is only looked at must evict nothing from the cache, and lose nothing."""
        pool = self._model.pool
        residents = pool.residents
        has_id = residents.free_ids or pool.continued_by(history)
        unread = len(symbols) - max((each.shared_with(symbols) for each in residents), default=0)
        if has_id and unread <= residents.free_cells:
            return True
        return all(parking.parks_freely(sequence, pool.cache) for sequence in residents.idle)

    def _make_way(self, history: Entry, symbols: Symbols) -> None:
        pool = self._model.pool
        if not self._is_harmless(history, symbols):
            for sequence in pool.residents.idle:
                parking.leave_to_disk(sequence, pool.cache)

    def _stops(self, lease: Lease, ends: list[int]) -> set[int]:
        """Where checkpoints in the draft are worth their copies."""
        if not self.is_drafting:
            return set()
        symbols = self._prompt.symbols
        rate = self._model.decoder.read_rate.recent
        stops = self._model.pool.checkpoints.to_take_in_draft(
            lease.sequence, ends, lease.matched_tokens, rate
        )
        return {stop for stop in stops if stop < len(symbols) and symbols[stop] != INSIDE}

    def _tell_progress(self, lease: Lease) -> None:
        unread = len(self._prompt.symbols) - len(lease.sequence)
        if unread != self._cost.unread_tokens:
            self._cost = replace(self._cost, unread_tokens=unread)
            self._emit(self._cost)
