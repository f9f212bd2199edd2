"""What the user does with a call in the open chat. An edit is a new branch, like any other."""

from msgspec.structs import replace

from app.control.asking import Asking
from app.control.chat_list import ChatList
from app.control.tool_runs import ToolRuns
from app.store.records import Message
from app.store.rounds import later_in_round
from app.store.tool_values import CallRecord, ServerRecord
from app.tools.approvals import Answer
from app.tools.calls import well_formed
from app.tools.loop import Stage


class CallActions:
    def __init__(self, chats: ChatList, asking: Asking, runs: ToolRuns) -> None:
        self._chats = chats
        self._asking = asking
        self._runs = runs

    def stage_of(self, message: Message) -> Stage | None:
        """None unless it is this call's turn."""
        round = self._runs.loop.round_at(message.id)
        return round.stage if round else None

    def server_of(self, message: Message) -> ServerRecord | None:
        """Where the call whose turn it is would go."""
        round = self._runs.loop.round_at(message.id)
        return self._runs.registry.find(round.tool.server_id) if round and round.tool else None

    def answer(self, message: Message, answer: Answer) -> None:
        self._runs.loop.answer(message.id, answer)

    def call_with(self, message: Message, arguments: str) -> bool:
        """A branch on which the call is made anew. It waits for approval, whatever was allowed before."""
        assert message.call
        return self._go_on(
            message, Message("tool", "", call=CallRecord(message.call.id, message.call.name, arguments))
        )

    def go_on_from(self, message: Message, result: str) -> bool:
        """A branch on which the call has this result, and the model answers it. The tool is not run."""
        return self._go_on(message, with_result(message, result))

    def _go_on(self, old: Message, new: Message) -> bool:
        """The round's later calls come along, with the results that they have."""
        conversation = self._chats.current
        later = later_in_round(conversation, old)
        if self.stage_of(old):
            self._asking.stop()
        if not self._asking.require_ready():
            return False
        self._asking.ask(old.parent_id, [replace(new, edited=True), *later], count=1)
        return True


def with_result(message: Message, result: str) -> Message:
    assert message.call
    call = replace(well_formed(message.call), status="done")
    return Message(
        "tool", result, attachments=message.attachments, edited=True, pinned=message.pinned, call=call
    )
