"""Running a round of calls, one after another, so that the reply below them can be written."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from app.store.message_tree import MessageTree
from app.store.records import Message, Passage
from app.store.rounds import tools_of, unrun_up_to
from app.store.tool_values import CallRecord, CallStatus, ToolRecord
from app.tools.approvals import Answer, is_allowed
from app.tools.calls import Result, fitted, parse_arguments, well_formed
from app.tools.config import foreign_host
from app.tools.definitions import fingerprint, offered
from app.tools.errors import ToolError
from app.tools.registry import Registry
from engine.events import ModelInfo

Stage = Literal["connecting", "approval", "running"]
# Runs a tool of Branchline's own, given the path, the name and the arguments. It needs no approval.
BuiltIn = Callable[[Sequence[Message], str, str], tuple[str, Sequence[Passage]]]

_DENIED = "The user did not allow this call."


@dataclass
class Round:
    conversation: MessageTree
    last_id: str  # of its last call
    is_fresh: bool  # the model has just made it; one that is taken up again asks about every call
    call_id: str = ""  # of the message whose turn it is
    stage: Stage = "connecting"
    tool: ToolRecord | None = None
    future: Future[Any] | None = None

    @property
    def message(self) -> Message:
        return self.conversation.messages[self.call_id]


class ToolLoop:
    """It belongs to one thread, on which its registry also reports."""

    def __init__(
        self,
        registry: Registry,
        on_change: Callable[[Round], object],
        on_end: Callable[[Round], object],
        model: Callable[[], ModelInfo | None],
    ) -> None:
        self._registry = registry
        self._on_change = on_change
        self._on_end = on_end
        self._model = model
        self.built_in: BuiltIn = _no_such_tool
        self.rounds: dict[str, Round] = {}  # by the id of their last call

    def round_at(self, call_id: str) -> Round | None:
        return next((each for each in self.rounds.values() if each.call_id == call_id), None)

    def begin(self, conversation: MessageTree, last_id: str, is_fresh: bool) -> None:
        if last_id not in self.rounds:
            self.rounds[last_id] = Round(conversation, last_id, is_fresh)
            self._next(self.rounds[last_id])

    def answer(self, call_id: str, answer: Answer) -> None:
        round = self.round_at(call_id)
        if round is None or round.stage != "approval" or round.tool is None:
            return
        if answer is Answer.DENY:
            self._finish(round, "denied", content=_DENIED)
            return
        if answer is Answer.CHAT:
            approvals = {*round.conversation.chat.approvals, fingerprint(round.tool)}
            round.conversation.change_chat(approvals=tuple(sorted(approvals)))
        if answer is Answer.ALWAYS:
            self._registry.allow(round.tool, True)
        self._send(round, round.tool)

    def cancel(self, last_id: str) -> None:
        """Its calls stay as they are: not run, or sent with no result."""
        if round := self.rounds.pop(last_id, None):
            if round.future:
                round.future.cancel()
            self._on_change(round)

    def _next(self, round: Round) -> None:
        waiting = unrun_up_to(round.conversation, round.last_id)
        if not waiting:
            del self.rounds[round.last_id]
            self._on_end(round)
            return
        round.call_id = waiting[0].id
        self._take_up(round)

    def _take_up(self, round: Round) -> None:
        call = round.message.call
        assert call is not None
        try:
            parse_arguments(call.arguments)
        except ToolError as error:
            round.conversation.change(round.call_id, call=well_formed(call))
            self._fail(round, f"{error} They were: {call.arguments}")
            return
        path = round.conversation.path(round.call_id)
        tool = next((each for each in tools_of(path) if each.name == call.name), None)
        if tool is None:
            self._set_stage(round, "running")
            work = partial(_run_built_in, self.built_in, path, call)
            round.future = self._registry.run_here(work, partial(self._on_result, round))
        elif self._registry.find(tool.server_id) is None:
            self._fail(round, f"{call.name} leads to no server here. Choose it in the chat's settings.")
        else:
            round.tool = tool
            self._set_stage(round, "connecting")
            self._registry.connect(tool.server_id, partial(self._on_connected, round, tool))

    def _on_connected(self, round: Round, tool: ToolRecord, problem: str) -> None:
        if self.rounds.get(round.last_id) is not round:
            return
        server = self._registry.find(tool.server_id)
        if problem:
            self._fail(round, problem)
        elif server is None or offered(tool, [server]) is None:
            self._fail(round, f"Its server no longer offers {tool.name}.")
        elif round.is_fresh and is_allowed(round.conversation, round.message, tool, server):
            self._send(round, tool)
        else:
            self._set_stage(round, "approval")

    def _send(self, round: Round, tool: ToolRecord) -> None:
        """It is stored as sent first, so that it is not offered again after a crash."""
        call = round.message.call
        server = self._registry.find(tool.server_id)
        assert call is not None
        if server is None:
            self._fail(round, f"The server of {tool.name} was removed.")
            return
        round.conversation.change(
            round.call_id, call=replace(call, status="sent", host=foreign_host(server.url))
        )
        self._set_stage(round, "running")
        arguments = parse_arguments(call.arguments)
        round.future = self._registry.call(server, tool, arguments, partial(self._on_result, round))

    def _on_result(self, round: Round, result: Result) -> None:
        if self.rounds.get(round.last_id) is round:
            result = fitted(result, self._registry.limits.result_characters, self._model())
            status: CallStatus = "failed" if result.is_error else "done"
            self._finish(
                round, status, content=result.text, attachments=result.files, passages=result.passages
            )

    def _fail(self, round: Round, problem: str) -> None:
        self._finish(round, "failed", content=problem)

    def _finish(self, round: Round, status: CallStatus, **result: object) -> None:
        call = round.message.call
        assert call is not None
        round.conversation.change(round.call_id, call=replace(call, status=status), state="done", **result)
        self._set_stage(round, "connecting")
        self._next(round)

    def _set_stage(self, round: Round, stage: Stage) -> None:
        round.stage = stage
        self._on_change(round)


def _run_built_in(built_in: BuiltIn, path: Sequence[Message], call: CallRecord) -> Result:
    text, passages = built_in(path, call.name, call.arguments)
    return Result(text, passages=tuple(passages))


def _no_such_tool(path: Sequence[Message], name: str, arguments: str) -> tuple[str, Sequence[Passage]]:
    raise ToolError(f"This chat has no tool named {name}.")
