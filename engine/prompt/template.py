"""A model's chat template, and the messages in the shape that it takes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NoReturn

import jinja2
from msgspec.structs import replace

from engine.errors import TemplateError
from engine.messages import Segment, Tool, ToolCall
from engine.prompt.effort import THINKING, EffortControl, Variables
from engine.prompt.sandbox import Sandbox
from engine.prompt.tool_style import find_style
from engine.prompt.tool_turns import definition_of, fitted, with_tools_described
from engine.prompt.turns import Roles, Turn, turns_of

# Many templates drop the reasoning of earlier turns, which rewrites a whole loop of tool calls at each
# new question. Those that can be asked to keep it are asked, if the chat has tools.
_KEEP_REASONING: Variables = {
    "preserve_thinking": True,
    "keep_past_thinking": True,
    "clear_thinking": False,
    "truncate_history_thinking": False,
}
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")  # templates differ in which they read

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n\n"
)


_RULES = Turn("system", "Some rules")
_LATER_RULES = Turn("system", "More rules")
_QUESTION = Turn("user", "A question")
_NEXT_QUESTION = Turn("user", "Another question")
_ANSWER = Turn("assistant", "An answer")
_SAMPLE_DATE = datetime(2000, 1, 1)


class Template:
    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self._sandbox = Sandbox(source, bos_token=bos, eos_token=eos, raise_exception=_refuse)
        self._needs_reasoning = False
        self._as_parts = False
        self._as_parts = not self._prints(_QUESTION)  # some vision models take no plain string
        sample = self._render([_QUESTION], _SAMPLE_DATE, THINKING)
        if _QUESTION.content not in sample:
            raise TemplateError("The chat template leaves out the user's message.")
        self._needs_reasoning = not self._prints(_QUESTION, _ANSWER, _NEXT_QUESTION)
        has_system = _RULES.content in (self._try([_RULES, _QUESTION]) or "")
        self.tool_style = find_style(self._try_with_tools)
        self._roles = Roles(
            has_system,
            has_system and self._keeps_later_system_in_place(),
            self.tool_style.prints_results,
            self.tool_style.question_drops_reasoning,
        )
        self.effort = EffortControl(lambda variables: self._try([_QUESTION], variables))
        reasoned = self._try([_QUESTION, replace(_ANSWER, reasoning="A thought")])
        # Some templates put their markers together from parts, so these show only in what they print.
        self.text = "\n".join([source, sample, reasoned or ""])

    def render(
        self,
        segments: Sequence[Segment],
        date: datetime,
        thinking: bool,
        effort: str = "",
        tools: Sequence[Tool] = (),
    ) -> str:
        """The prompt for the next reply."""
        style = self.tool_style
        variables = self.effort.variables(thinking, effort)
        if tools:
            variables = {**variables, **_KEEP_REASONING}
        if tools and style.lists_tools:
            with suppress(TemplateError):  # some fail on schemas that their makers did not foresee
                return self._render(fitted(turns_of(segments, self._roles), style), date, variables, tools)
        if tools:
            segments = with_tools_described(segments, tools, style.format)
        return self._render(fitted(turns_of(segments, self._roles), style), date, variables)

    def _keeps_later_system_in_place(self) -> bool:
        """Wherever it stands. If it ends a chat, the opening of a reply must follow it."""
        chats = (
            (_QUESTION, _ANSWER, _LATER_RULES, _NEXT_QUESTION),
            (_QUESTION, _LATER_RULES, _ANSWER, _NEXT_QUESTION),
            (_QUESTION, _LATER_RULES, _NEXT_QUESTION),
            (_QUESTION, _ANSWER, _LATER_RULES),
            (_QUESTION, _LATER_RULES),
        )
        if not all(self._prints(*opening, *chat) for chat in chats for opening in ((), (_RULES,))):
            return False
        after_question = (self._try([_QUESTION]) or "").partition(_QUESTION.content)[2]
        after_rules = (self._try([_QUESTION, _LATER_RULES]) or "").partition(_LATER_RULES.content)[2]
        return after_rules.endswith(after_question[len(after_question) // 2 :])

    def _prints(self, *turns: Turn) -> bool:
        """Whether each is in the prompt, and in its order."""
        rendered = self._try(turns) or ""
        places = [rendered.find(turn.content) for turn in turns]
        return min(places) >= 0 and places == sorted(places)

    def _try_with_tools(self, turns: Sequence[Turn], tools: Sequence[Tool]) -> str:
        return self._try(turns, {**THINKING, **_KEEP_REASONING}, tools) or ""

    def _try(
        self, turns: Sequence[Turn], variables: Variables = THINKING, tools: Sequence[Tool] = ()
    ) -> str | None:
        try:
            return self._render(turns, _SAMPLE_DATE, variables, tools)
        except TemplateError:
            return None

    def _message(self, turn: Turn) -> dict[str, object]:
        content = [{"type": "text", "text": turn.content}] if self._as_parts else turn.content
        message: dict[str, object] = {"role": turn.role, "content": content}
        if turn.reasoning or (self._needs_reasoning and turn.role == "assistant"):
            message |= dict.fromkeys(_REASONING_KEYS, turn.reasoning)
        if turn.calls:
            message["tool_calls"] = [_call(call) for call in turn.calls]
        if turn.answered:
            message |= {"tool_call_id": turn.answered.id, "name": turn.answered.name}
        return message

    def _render(
        self, turns: Sequence[Turn], date: datetime, variables: Variables, tools: Sequence[Tool] = ()
    ) -> str:
        if tools:
            variables = {**variables, "tools": [definition_of(tool) for tool in tools]}
        return self._sandbox.render(
            messages=[self._message(turn) for turn in turns],
            add_generation_prompt=True,
            strftime_now=date.strftime,
            **variables,
        )


def _call(call: ToolCall) -> dict[str, object]:
    function = {"name": call.name, "arguments": json.loads(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
