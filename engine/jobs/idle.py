"""The work that nobody waits for: finishing off replies, pins, summaries, reading ahead and parking."""

import logging
from collections.abc import Callable, Generator, Iterator, Set
from contextlib import suppress
from dataclasses import replace

from engine.commands import Estimate, Priority
from engine.errors import CancelledError, EngineError, TemplateError
from engine.events import Event, Failed, Titled, Totals
from engine.jobs.ahead import ReadAhead
from engine.jobs.follow_up import FollowUp
from engine.jobs.pins import Pins
from engine.jobs.summarizer import Summarizer
from engine.model import Model
from engine.scheduling.job import Job, Result, Steps

log = logging.getLogger(__name__)


class IdleWork:
    """For one loaded model. Each piece is safe to abandon and begin again."""

    def __init__(self, model: Model, pins: Pins, totals: Totals, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._pins = pins
        self._totals = totals
        self._emit = emit
        self._follow_ups: list[FollowUp] = []
        self._read_ahead: ReadAhead | None = None
        self._summarizer = Summarizer(model, emit)
        self._titled_question_id = ""  # of several replies to it, only one names the chat
        self._has_told_of_template = False

    def add_follow_up(self, follow_up: FollowUp) -> None:
        resident = {owner.id for owner in self._model.pool.owners} - {follow_up.id}
        self._follow_ups = [*(each for each in self._follow_ups if each.id in resident), follow_up]

    def estimate(self, request: Estimate) -> None:
        """Once the user types, a title would only hold up the draft."""
        self._read_ahead = None
        self._summarizer.consider(request)
        with suppress(EngineError):  # sending will tell
            job = ReadAhead(self._model, request, self._emit)
            self._read_ahead = job if request.read_ahead else None
            if job.is_drafting:
                self._follow_ups = [replace(each, wants_title=False) for each in self._follow_ups]

    def drop_draft(self) -> None:
        self._read_ahead = None
        self._summarizer.consider(None)

    def forget(self, ids: Set[str]) -> None:
        self._summarizer.forget(ids)
        if self._read_ahead and self._read_ahead.holds_any(ids):
            self._read_ahead = None
        self._follow_ups = [
            each for each in self._follow_ups if ids.isdisjoint(message.id for message in each.chat.messages)
        ]

    def run(self, is_alone: bool, report: Callable[[], None]) -> Iterator[None]:
        """Beside requests, it does only what the person at the window will notice."""
        while any(job.is_new for job in self._model.scheduler.jobs):  # it may take up one of these chats
            yield
        for follow_up in self._follow_ups.copy():
            if is_alone or follow_up.priority is Priority.PERSON:
                yield from self._follow_up_on(follow_up)
        if is_alone:
            yield from self._counted(self._pins.hold_all(self._model))
            yield from self._summarize()
        if self._read_ahead and (is_alone or self._read_ahead.is_drafting):
            report()
            yield from self._read(self._read_ahead)
        if is_alone:
            yield from self._summarize()  # reading ahead may have made the chat warm
            yield from self._counted(self._model.pool.tidy(spared=1))

    def _follow_up_on(self, follow_up: FollowUp) -> Iterator[None]:
        """A failure is told, and keeps no other idle work from being done."""
        try:
            if follow_up.is_due(self._model):
                is_titled = follow_up.question_id == self._titled_question_id
                work = replace(follow_up, wants_title=follow_up.wants_title and not is_titled)
                yield from self._counted(work.run(self._model, self._tell_title))
        except CancelledError:
            raise
        except TemplateError as error:
            if not self._has_told_of_template:
                self._has_told_of_template = True
                self._emit(Failed("", f"A chat cannot be made ready for its next message. {error}"))
        except Exception as error:
            self._tell_of(error)
        self._follow_ups = [each for each in self._follow_ups if each is not follow_up]

    def _summarize(self) -> Iterator[None]:
        try:
            is_told = yield from self._counted(self._summarizer.run())
        except CancelledError:
            raise
        except Exception as error:
            self._summarizer.consider(None)
            if not isinstance(error, EngineError):  # otherwise the chat is trimmed, or sending will tell
                self._tell_of(error)
            return
        if is_told:
            self._read_ahead = None  # it is of the chat as it was

    def _read(self, read_ahead: ReadAhead) -> Iterator[None]:
        try:
            yield from self._model.scheduler.run(Job("", Priority.IDLE, read_ahead.run()))
        except CancelledError:
            raise
        except EngineError:
            pass  # sending will tell
        except Exception as error:
            self._tell_of(error)
        self._read_ahead = None

    def _counted(self, steps: Steps[Result]) -> Generator[None, None, Result]:
        job = Job("", Priority.IDLE, steps)
        try:
            result: Result = yield from self._model.scheduler.run(job)
            return result
        finally:
            self._totals.idle_tokens += job.read_tokens

    def _tell_title(self, follow_up: FollowUp, title: str) -> None:
        self._titled_question_id = follow_up.question_id
        self._emit(Titled(follow_up.id, title))

    def _tell_of(self, error: Exception) -> None:
        if not isinstance(error, EngineError):
            log.error("Idle work failed", exc_info=error)
        self._emit(Failed.of("", error))
