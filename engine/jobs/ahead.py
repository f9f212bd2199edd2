"""Reading before the user asks: the chat that is open, then the draft and the template's closing tokens."""

from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from cache.symbols import INSIDE
from engine.commands import Estimate
from engine.errors import RefusedError
from engine.events import Estimated, Event
from engine.model import Model


class PreviewJob:
    def __init__(self, model: Model, request: Estimate, emit: Callable[[Event], None]) -> None:
        self._model, self._request, self._emit = model, request, emit
        chat = self._chat = replace(request.chat, messages=(*request.chat.messages, request.draft))
        self._prompt = whole = model.prompter.build(chat)
        with suppress(RefusedError):
            self._prompt = model.prompter.fit(chat, whole, request.max_tokens)
        self._history = self._prompt.marks[: len(request.chat.segments)]
        self.is_drafting = request.draft.has_image or bool(request.draft.text.strip())
        length = len(self._prompt.symbols)
        ends = [0, *(mark.end for mark in whole.marks)][len(self._history) :]
        self._cost = Estimated(
            request.id,
            tokens=len(whole.symbols),
            draft_tokens=tuple(end - start for start, end in pairwise(ends)),
            unread_tokens=length - model.switchboard.reusable(chat, self._prompt.symbols),
            fits=length < model.context.size,
            leaves_out=bool(self._prompt.left_out),
        )
        emit(self._cost)

    def holds_any(self, ids: Set[str]) -> bool:
        return any(mark.id in ids for mark in self._history)

    def read_ahead(self) -> Iterator[None]:
        """Idle work, safe to abandon and begin again."""
        board, live, symbols = self._model.switchboard, self._model.live, self._prompt.symbols
        history_end = self._history[-1].end if self._history else 0
        if not self.is_drafting:
            symbols = symbols[:history_end]
        if not self._cost.fits or not len(symbols):
            return
        target = board.target(self._chat, symbols, self._prompt.marks)
        history = replace(target, marks=self._history)  # all that may ever be parked
        was_kept = board.occupant is not None and board.is_kept and history.continues(board.occupant)
        if not (self.is_drafting or was_kept or board.vacate_without_loss()):
            return
        has_replies = any(
            segment.role == "assistant" and not segment.pinned for segment in self._request.chat.segments
        )
        unchanged = board.switch(
            history,
            live.reusable_part(symbols) if self.is_drafting else symbols,
            was_kept or (self.is_drafting and has_replies),
        )
        ends = [history_end, *(mark.end for mark in self._prompt.marks[len(self._history) :])]
        stops = (
            board.checkpoints.to_take_in_draft(ends, unchanged, board.recent_rate)
            if self.is_drafting
            else set()
        )
        stops = {stop for stop in stops if stop < len(symbols) and symbols[stop] != INSIDE}
        try:
            for _ in board.read(history, symbols, self.is_drafting, stops, ahead=True):
                self._tell_progress()
                yield
        finally:
            board.checkpoints.thin_draft(ends)
        self._tell_progress()

    def _tell_progress(self) -> None:
        unread = len(self._prompt.symbols) - len(self._model.live)
        if unread != self._cost.unread_tokens:
            self._cost = replace(self._cost, unread_tokens=unread)
            self._emit(self._cost)
