"""What is done for a chat after its reply, while nobody waits."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from engine.chat import Chat
from engine.commands import Priority
from engine.jobs.prefill import prefill
from engine.jobs.title import suggest_title
from engine.model import Model
from engine.scheduling.job import Steps
from engine.sequences.lease import Claim, Lease


@dataclass(frozen=True)
class FollowUp:
    chat: Chat  # with the reply
    left_out: range
    wants_title: bool
    priority: Priority  # that the reply had

    @property
    def id(self) -> str:
        return self.chat.messages[-1].id

    @property
    def question_id(self) -> str:
        return self.chat.messages[-2].id

    def is_due(self, model: Model) -> bool:
        """A chat that has been parked since is left as it is, unless it lacks a title."""
        residents = model.pool.residents.idle
        own = [sequence for sequence in residents if sequence.owner and sequence.owner.id == self.id]
        return any(sequence.parks_on_leave or self.wants_title for sequence in own)

    def run(self, model: Model, on_title: Callable[["FollowUp", str], None]) -> Steps[None]:
        """Take the next turn's form, save it, and name the chat. Safe to abandon and begin again."""
        prompt = model.prompter.at_rest(self.chat, self.left_out)
        if len(prompt.symbols) > model.context.size:
            return
        target = model.target(self.chat, prompt.symbols, prompt.marks)
        lease: Lease = yield Claim(target, prompt.symbols)
        yield from prefill(model.pool, lease, prompt.symbols)
        if not lease.sequence.is_off_disk:
            yield from model.pool.cache.save(target, lease.sequence)
        if not self.wants_title:
            return
        title = yield from suggest_title(model, lease, self.chat)
        model.pool.rewind(lease, len(prompt.symbols))
        if title:
            lease.sequence.owner = replace(target, title=title)
            on_title(self, title)
