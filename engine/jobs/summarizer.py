"""Summarizing the open chat before it outgrows the context, and reading it in its shorter form."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace

from engine.chat import Chat
from engine.commands import Estimate
from engine.events import Event, Summarized
from engine.jobs.misses import SLACK_TOKENS
from engine.jobs.prefill import prefill
from engine.jobs.summary_writer import SummaryWriter
from engine.messages import Message
from engine.model import Model
from engine.prompt.summarizing import SummaryPlan, plan_summary
from engine.scheduling.job import Steps
from engine.sequences import parking
from engine.sequences.lease import Claim, Lease
from engine.summary import Summary

_NO_DRAFT = Message.of("", "user", "")


@dataclass(frozen=True)
class _Prepared:
    """A summary that has been written, and not yet taken up by whoever keeps the chat."""

    seen: tuple[Message, ...]
    replaced: Summary | None  # the one that the chat had
    summary: Summary

    def suits(self, chat: Chat) -> bool:
        return chat.summary == self.replaced and chat.messages[: len(self.seen)] == self.seen


class Summarizer:
    """Its work outlasts interruptions, so typing does not set it back.

    A summary is told only once the shorter chat has been read. Until then a message that is sent goes with
    the chat as it was, which is parked first, so nobody waits for any of this.
    """

    def __init__(self, model: Model, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._emit = emit
        self._request: Estimate | None = None
        self._writer: SummaryWriter | None = None
        self._prepared: _Prepared | None = None
        self._begun_id = ""  # of the last message of the chat on which work has begun
        self._is_parked = False  # that chat can be restored as it was

    def consider(self, request: Estimate | None) -> None:
        """With None, or with an estimate that allows no summary, the work rests."""
        is_allowed = request is not None and request.summarizes and _ends_with_reply(request.chat)
        self._request = request if is_allowed else None

    def forget(self, ids: Set[str]) -> None:
        held = [
            *(self._request.chat.messages if self._request else ()),
            *(self._writer.plan.seen.messages if self._writer else ()),
            *(self._prepared.seen if self._prepared else ()),
        ]
        if any(message.id in ids for message in held):
            self._request = None
            self._writer = None
            self._prepared = None

    def run(self) -> Steps[bool]:
        """Whether it has told of a summary."""
        request = self._request
        if request is None or not self._is_in_use(request.chat):
            return False
        chat = request.chat
        if self._prepared and self._prepared.suits(chat):
            chat = replace(chat, summary=self._prepared.summary)
        while plan := plan_summary(self._model.prompter, chat, request.draft, request.max_tokens):
            self._park(request.chat)
            writer = self._writer_for(plan)
            if not self._may_run(writer, request):
                return False
            text = yield from writer.run()
            if not text:
                return False
            summary = Summary(plan.seen.messages[-1].id, plan.last_replaced_id, text)
            self._prepared = _Prepared(plan.seen.messages, request.chat.summary, summary)
            chat = replace(chat, summary=summary)
        if chat.summary is None or chat.summary == request.chat.summary:
            return False
        self._park(request.chat)
        if self._is_parked:  # otherwise a message that is sent meanwhile is better off with the shorter chat
            yield from self._read(chat, request.max_tokens)
        self._emit(Summarized(request.id, chat.summary))
        self._request = None
        return True

    def _is_in_use(self, chat: Chat) -> bool:
        """A chat that is only looked at is left as it is."""
        id = chat.messages[-1].id
        residents = self._model.pool.residents.idle
        is_kept = any(each.parks_on_leave and each.owner and each.owner.id == id for each in residents)
        return is_kept or id == self._begun_id

    def _park(self, chat: Chat) -> None:
        pool = self._model.pool
        if self._begun_id == chat.messages[-1].id:
            return
        self._begun_id = chat.messages[-1].id
        for sequence in pool.residents.idle:
            entry = sequence.entry() if sequence.parks_on_leave else None
            if entry and entry.id == self._begun_id:
                parking.park(sequence, pool.cache, pool.residents)
                tip = entry.path[-1].body
                self._is_parked = tip in pool.cache.ram or tip in pool.cache.disk

    def _writer_for(self, plan: SummaryPlan) -> SummaryWriter:
        """A draft that grows may move the cut, which changes nothing of what has been written."""
        writer = self._writer
        if writer is None or replace(writer.plan, last_replaced_id=plan.last_replaced_id) != plan:
            writer = SummaryWriter(self._model, plan)
            self._writer = writer
        return writer

    def _may_run(self, writer: SummaryWriter, request: Estimate) -> bool:
        """Going back to older turns displaces the chat, so that waits until the user is not typing."""
        is_at_the_end = len(writer.plan.seen.messages) == len(request.chat.messages)
        if is_at_the_end and writer.unread_tokens <= SLACK_TOKENS:
            return True
        return self._is_parked and not request.is_drafting

    def _read(self, chat: Chat, max_tokens: int) -> Steps[None]:
        """The cache keeps the longer form until the user goes on, for a regeneration or a refusal."""
        model = self._model
        next_prompt = model.prompter.for_reply(
            replace(chat, messages=(*chat.messages, _NO_DRAFT)), max_tokens
        )
        prompt = model.prompter.at_rest(chat, next_prompt.left_out)
        target = model.target(chat, prompt.symbols, prompt.marks)
        lease: Lease = yield Claim(target, prompt.symbols, parks_on_leave=False)
        yield from prefill(model.pool, lease, prompt.symbols)


def _ends_with_reply(chat: Chat) -> bool:
    """Not in the middle of a turn, as when a tool has been called."""
    return any(last.role == "assistant" and not (last.calls or last.pinned) for last in chat.messages[-1:])
