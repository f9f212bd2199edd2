"""A model's chat template, and the messages in the shape that it takes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NoReturn

import jinja2

from engine.chat import Turn
from engine.errors import TemplateError
from engine.prompt.sandbox import Sandbox

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")  # templates differ in which they read

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n\n"
)


class Template:
    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self._sandbox = Sandbox(source, bos_token=bos, eos_token=eos, raise_exception=_refuse)
        self._needs_reasoning = False
        self._as_parts = False
        question = Turn("", "user", "A question")
        self._as_parts = not self._prints_all(question)  # some vision models take no plain string
        with_thinking = self._render([question], datetime.now(), True)
        if question.content not in with_thinking:
            raise TemplateError("The chat template leaves out the user's message.")
        self.can_turn_off_thinking = with_thinking != self._render([question], datetime.now(), False)
        self._has_system = self._prints_all(Turn("", "system", "Some rules"), question)
        self._needs_reasoning = not self._prints_all(question, Turn("", "assistant", "An answer"), question)

    def render(self, turns: Sequence[Turn], date: datetime, thinking: bool) -> str:
        """The prompt for the next reply. Strict templates get roles that alternate, from the user's."""
        tidy: list[Turn] = []
        for turn in turns:
            if not turn.content.strip():
                continue
            role = "user" if turn.role == "system" and not self._has_system else turn.role
            if role == "assistant" and (not tidy or tidy[-1].role == "system"):
                tidy.append(Turn("", "user", ""))
            if tidy and tidy[-1].role == role:
                tidy[-1] = replace(tidy[-1], content=f"{tidy[-1].content}\n\n{turn.content}")
            else:
                tidy.append(turn if role == turn.role else replace(turn, role=role))
        if not tidy or tidy[-1].role != "user":
            tidy.append(Turn("", "user", ""))
        return self._render(tidy, date, thinking)

    def _prints_all(self, *turns: Turn) -> bool:
        try:
            rendered = self._render(turns, datetime.now(), True)
        except TemplateError:
            return False
        return all(turn.content in rendered for turn in turns)

    def _message(self, turn: Turn) -> dict[str, object]:
        content = [{"type": "text", "text": turn.content}] if self._as_parts else turn.content
        message: dict[str, object] = {"role": turn.role, "content": content}
        if turn.reasoning or (self._needs_reasoning and turn.role == "assistant"):
            message |= dict.fromkeys(_REASONING_KEYS, turn.reasoning)
        return message

    def _render(self, turns: Sequence[Turn], date: datetime, thinking: bool) -> str:
        return self._sandbox.render(
            messages=[self._message(turn) for turn in turns],
            add_generation_prompt=True,
            enable_thinking=thinking,
            thinking=thinking,
            strftime_now=date.strftime,
        )


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
