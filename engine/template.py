"""A model's chat template, run in a sandbox."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2.ext import Extension
from jinja2.nodes import Node
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from engine.chat import Turn
from engine.errors import TemplateError

RENDER_SECONDS = 10
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")  # templates differ in which they read

CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n\n"
)


class Template:
    def __init__(self, source: str, bos: str = "", eos: str = "") -> None:
        self._sandbox = _Sandbox(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
        )
        self._sandbox.filters["tojson"] = _to_json
        self._sandbox.globals.update(bos_token=bos, eos_token=eos, raise_exception=_refuse)
        try:
            self._template = self._sandbox.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(f"The chat template has an error on line {error.lineno}: {error}") from error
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
        self._sandbox.deadline = time.monotonic() + RENDER_SECONDS
        try:
            return self._template.render(
                messages=[self._message(turn) for turn in turns],
                add_generation_prompt=True,
                enable_thinking=thinking,
                thinking=thinking,
                strftime_now=date.strftime,
            )
        except Exception as error:  # the template is foreign code, and can raise anything
            raise TemplateError(f"The chat template failed: {error}") from error


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes for HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class _Sandbox(ImmutableSandboxedEnvironment):
    deadline = 0.0

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() > self.deadline:
            raise TimeoutError(f"it ran for more than {RENDER_SECONDS} seconds")
        return super().call(context, function, *args, **kwargs)


class _GenerationTag(Extension):
    """`{% generation %}` marks text for training, and means nothing here."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)
