"""Telling a model's reasoning from its answer while it streams."""

from dataclasses import dataclass
from enum import Enum, auto

from engine.output.stop_strings import undecided_length


@dataclass(frozen=True)
class ReasoningFormat:
    opening: str
    closing: str
    answer_header: str = ""  # what stands before the answer, and is no part of it
    gap: str = "\n"  # between the tags and the text

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(tag for tag in (self.opening, self.closing, self.answer_header) if tag)

    def is_open(self, prompt_end: str) -> bool:
        return prompt_end.rstrip().endswith(self.opening)


THINK = ReasoningFormat("<think>", "</think>")
FORMATS = (
    ReasoningFormat(
        "<|channel|>analysis<|message|>", "<|end|><|start|>assistant", "<|channel|>final<|message|>", gap=""
    ),
    ReasoningFormat("<|channel>thought", "<channel|>"),
    ReasoningFormat("<|START_THINKING|>", "<|END_THINKING|>"),
    ReasoningFormat("<seed:think>", "</seed:think>"),
    ReasoningFormat("<mm:think>", "</mm:think>"),
    ReasoningFormat("[THINK]", "[/THINK]"),
)


def format_of(template: str) -> ReasoningFormat:
    """Many models write think tags although their template never mentions them."""
    return next((format for format in FORMATS if format.opening in template), THINK)


class _Part(Enum):
    START = auto()
    REASONING = auto()
    BETWEEN = auto()
    ANSWER = auto()


class ReasoningSplitter:
    """Only a block at the very start is reasoning, so a tag quoted in the answer stays visible."""

    def __init__(self, format: ReasoningFormat, prompt_end: str = "") -> None:
        self._format = format
        self._part = _Part.REASONING if format.is_open(prompt_end) else _Part.START
        self._held = ""
        self._reasoned = False

    def feed(self, text: str) -> tuple[str, str]:
        """The reasoning and the answer that are now certain. What may yet become a tag is held back."""
        self._held += text
        reasoning = ""
        if self._part is _Part.START:
            self._enter(self._format.opening, _Part.REASONING, otherwise=_Part.BETWEEN)
        if self._part is _Part.REASONING:
            reasoning = self._take_reasoning()
        if self._part is _Part.BETWEEN:
            self._enter(self._format.answer_header, _Part.ANSWER, otherwise=_Part.ANSWER)
        if self._part is not _Part.ANSWER:
            return reasoning, ""
        answer, self._held = self._held, ""
        return reasoning, answer

    def finish(self) -> tuple[str, str]:
        held, self._held = self._held, ""
        return (held.rstrip(), "") if self._part is _Part.REASONING else ("", held.strip())

    def _enter(self, tag: str, part: _Part, otherwise: _Part) -> None:
        self._held = self._held.lstrip()
        if tag and self._held.startswith(tag):
            self._held, self._part = self._held.removeprefix(tag), part
        elif not tag.startswith(self._held):
            self._part = otherwise

    def _take_reasoning(self) -> str:
        closing = self._format.closing
        text = self._held if self._reasoned else self._held.lstrip()
        reasoning, closed, rest = text.partition(closing)
        if closed:
            self._held, self._part = rest, _Part.BETWEEN
            return reasoning.rstrip()
        reasoning = text[: len(text) - undecided_length(text, [closing])].rstrip()
        self._held = text[len(reasoning) :]
        self._reasoned |= bool(reasoning)
        return reasoning
