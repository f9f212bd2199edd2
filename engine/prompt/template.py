"""A model's chat template, and the messages in the shape that it takes."""

from collections.abc import Sequence
from datetime import datetime
from typing import NoReturn

import jinja2
from msgspec.structs import replace

from engine.errors import TemplateError
from engine.messages import Segment
from engine.prompt.effort import THINKING, EffortControl, Variables
from engine.prompt.sandbox import Sandbox

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")  # templates differ in which they read

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n\n"
)


_RULES = Segment("", "system", "Some rules")
_LATER_RULES = Segment("", "system", "More rules")
_QUESTION = Segment("", "user", "A question")
_NEXT_QUESTION = Segment("", "user", "Another question")
_ANSWER = Segment("", "assistant", "An answer")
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
        self._has_system = _RULES.content in (self._try([_RULES, _QUESTION]) or "")
        self._has_later_system = self._has_system and self._keeps_later_system_in_place()
        self.effort = EffortControl(lambda variables: self._try([_QUESTION], variables))
        reasoned = self._try([_QUESTION, replace(_ANSWER, reasoning="A thought")])
        # Some templates put their markers together from parts, so these show only in what they print.
        self.text = "\n".join([source, sample, reasoned or ""])

    def render(self, segments: Sequence[Segment], date: datetime, thinking: bool, effort: str = "") -> str:
        """The prompt for the next reply. Strict templates get roles that alternate, from the user's.

        A system message that the template would refuse, drop or move becomes the user's text, in its place.
        """
        tidy: list[Segment] = []
        for segment in segments:
            if not segment.content.strip():
                continue
            is_opening = not tidy or (len(tidy) == 1 and tidy[0].role == "system")
            takes_system = self._has_system if is_opening else self._has_later_system
            role = "user" if segment.role == "system" and not takes_system else segment.role
            if role == "assistant" and is_opening:
                tidy.append(Segment("", "user", ""))
            if tidy and tidy[-1].role == role:
                tidy[-1] = replace(tidy[-1], content=f"{tidy[-1].content}\n\n{segment.content}")
            else:
                tidy.append(segment if role == segment.role else replace(segment, role=role))
        if all(segment.role == "system" for segment in tidy) or tidy[-1].role == "assistant":
            tidy.append(Segment("", "user", ""))
        return self._render(tidy, date, self.effort.variables(thinking, effort))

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

    def _prints(self, *segments: Segment) -> bool:
        """Whether each is in the prompt, and in its order."""
        rendered = self._try(segments) or ""
        places = [rendered.find(segment.content) for segment in segments]
        return min(places) >= 0 and places == sorted(places)

    def _try(self, segments: Sequence[Segment], variables: Variables = THINKING) -> str | None:
        try:
            return self._render(segments, _SAMPLE_DATE, variables)
        except TemplateError:
            return None

    def _message(self, segment: Segment) -> dict[str, object]:
        content = [{"type": "text", "text": segment.content}] if self._as_parts else segment.content
        message: dict[str, object] = {"role": segment.role, "content": content}
        if segment.reasoning or (self._needs_reasoning and segment.role == "assistant"):
            message |= dict.fromkeys(_REASONING_KEYS, segment.reasoning)
        return message

    def _render(self, segments: Sequence[Segment], date: datetime, variables: Variables) -> str:
        return self._sandbox.render(
            messages=[self._message(segment) for segment in segments],
            add_generation_prompt=True,
            strftime_now=date.strftime,
            **variables,
        )


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
