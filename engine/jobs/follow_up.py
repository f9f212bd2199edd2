"""What is done for a chat, while idle, after its reply."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from engine.chat import Chat
from engine.events import Event, Titled
from engine.jobs.title import suggest_title
from engine.model import Model


@dataclass(frozen=True)
class FollowUp:
    chat: Chat  # with the reply
    left_out: range
    wants_title: bool

    def run(self, model: Model, emit: Callable[[Event], None]) -> Iterator[None]:
        """Take the next turn's form, save it, and name the chat. Safe to abandon and begin again."""
        board, reply = model.switchboard, self.chat.segments[-1]
        if board.occupant is None or board.occupant.id != reply.id:
            return
        prompt = model.prompter.at_rest(self.chat, self.left_out)
        if len(prompt.symbols) > model.context.size:
            return
        target = board.target(self.chat, prompt.symbols, prompt.marks)
        board.switch(target, prompt.symbols)
        yield from board.read(target, prompt.symbols, logits=False)
        if not board.is_disk_cleared:
            yield from board.cache.save(target, board.live)
        if self.wants_title and (title := (yield from suggest_title(model, self.chat))):
            board.occupant = replace(target, title=title)
            emit(Titled(reply.id, title))
