"""Telling a model's reasoning from its answer while it streams."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from engine.output.formats import OutputFormat
from engine.output.stop_strings import undecided_length

_MAX_HEADER_CHARACTERS = 200  # what runs on for longer was text after all
# A header that a reply's end has cut off is a few names and markers. Anything else was text.
_HEADER_SO_FAR = re.compile(r"[\w<|>=./-]+(?:\s+[\w<|>=./-]+){0,2}\s*", re.ASCII)


class _State(Enum):
    BETWEEN_BLOCKS = auto()
    REASONING = auto()
    ANSWER = auto()


class ReasoningSplitter:
    """Markers are dropped, and no other text is. What may yet become a marker is held back.

    A marker that the answer only quotes stays visible: an opening, unless the format may reason again, and
    a closing that plain text follows.
    """

    def __init__(
        self, format: OutputFormat, prompt_end: str = "", reasoning: str = "", answer: str = ""
    ) -> None:
        """`reasoning` and `answer` are what a reply that is being continued already has."""
        self._format = format
        self._held = ""
        self._closing = ""  # that ended the answer, with the space around it, in case it was only quoted
        self._has_text = {_State.REASONING: bool(reasoning), _State.ANSWER: bool(answer)}
        self._is_block_empty = not (reasoning or answer)
        self._has_reasoned = False
        self._has_ended = False
        self._output = {_State.REASONING: "", _State.ANSWER: ""}
        if answer or format.is_answering_after(prompt_end):
            self._state = _State.ANSWER
        elif reasoning or format.is_reasoning_after(prompt_end):
            self._state = _State.REASONING
        else:
            self._state = _State.BETWEEN_BLOCKS

    @property
    def is_reasoning(self) -> bool:
        return self._state is _State.REASONING

    @property
    def is_between_blocks(self) -> bool:
        """Or at the start of an answer that has no word yet."""
        return self._state is _State.BETWEEN_BLOCKS or (self._state is _State.ANSWER and self._is_block_empty)

    def feed(self, text: str) -> tuple[str, str]:
        """The reasoning and the answer that are now certain."""
        self._held += text
        self._advance()
        return self._take_output()

    def finish(self) -> tuple[str, str]:
        self._has_ended = True
        self._advance()
        if self._state is _State.REASONING:
            self._emit(self._held.rstrip())
        elif self._state is _State.ANSWER:
            self._emit(self._held)
        elif self._held.strip() and not self._is_inside_a_marker():
            self._resume_answer()
            self._emit(self._held.rstrip())
        self._held = ""
        return self._take_output()

    def _advance(self) -> None:
        while self._open_block() if self._state is _State.BETWEEN_BLOCKS else self._read_block():
            pass

    def _open_block(self) -> bool:
        """Pass over one marker, or find that plain text has begun. False if more text must come first."""
        format = self._format
        text = self._held.lstrip()
        if format.headers and text.startswith(format.headers.openings):
            header, closed, _ = text[:_MAX_HEADER_CHARACTERS].partition(format.headers.closing)
            if closed:
                is_reasoning = re.search(format.headers.reasoning_pattern, header)
                rest = text[len(header + closed) :]
                return self._enter(_State.REASONING if is_reasoning else _State.ANSWER, rest)
            if len(text) < _MAX_HEADER_CHARACTERS and (not self._has_ended or _HEADER_SO_FAR.fullmatch(text)):
                return False
        transitions = self._transitions()
        for marker, state in transitions.items():
            if text.startswith(marker):
                return self._enter(state, text.removeprefix(marker))
        awaited = (*transitions, *(format.headers.openings if format.headers else ()))
        if not text or any(marker.startswith(text) for marker in awaited):
            return False
        self._resume_answer()
        return True

    def _transitions(self) -> dict[str, _State]:
        """The markers that may stand between blocks, and where each leads."""
        format = self._format
        transitions = dict.fromkeys((format.speaker, *format.answer_closings), _State.BETWEEN_BLOCKS)
        transitions[format.answer_opening] = _State.ANSWER
        if format.may_reason_again or not (self._has_reasoned or self._has_text[_State.ANSWER]):
            transitions[format.opening] = _State.REASONING
        return {marker: state for marker, state in transitions.items() if marker}

    def _enter(self, state: _State, rest: str) -> bool:
        self._state = state
        self._held = rest
        self._closing = ""
        self._is_block_empty = True
        return True

    def _resume_answer(self) -> None:
        self._state = _State.ANSWER
        self._is_block_empty = not self._closing
        self._emit(self._closing)
        self._closing = ""

    def _read_block(self) -> bool:
        """Pass the text on, up to the block's end. False if that has not come yet."""
        is_reasoning = self._state is _State.REASONING
        if self._is_block_empty:
            self._held = self._held.lstrip()
            if is_reasoning and self._format.always_reasons:  # it may write the opening all the same
                opening = self._format.opening
                while opening and self._held.startswith(opening):
                    self._held = self._held.removeprefix(opening).lstrip()
                if opening.startswith(self._held):
                    return False
        ends = self._block_ends()
        found = [(index, end) for end in ends if (index := self._held.find(end)) >= 0]
        index, end = min(found, default=(len(self._held) - undecided_length(self._held, ends), ""))
        text = self._held[:index].rstrip() if ends else self._held
        self._emit(text)
        if not end:
            self._held = self._held[len(text) :]
            return False
        after = index if end == self._format.opening else index + len(end)
        closing = "" if is_reasoning else self._held[len(text) : after]
        self._has_reasoned |= is_reasoning
        self._enter(_State.BETWEEN_BLOCKS, self._held[after:])
        self._closing = closing
        return True

    def _block_ends(self) -> Sequence[str]:
        format = self._format
        if self._state is _State.REASONING:
            return [format.closing]
        return (
            [*format.answer_closings, format.opening] if format.may_reason_again else format.answer_closings
        )

    def _is_inside_a_marker(self) -> bool:
        """Whether the reply was cut off between blocks, in a header or a marker that follows a closing."""
        headers = self._format.headers
        is_header = headers is not None and self._held.lstrip().startswith(headers.openings)
        return is_header or (self._has_reasoned and self._held.lstrip().startswith("<|"))

    def _emit(self, text: str) -> None:
        if text and self._is_block_empty and self._has_text[self._state]:
            text = f"\n\n{text}"
        if text:
            self._output[self._state] += text
            self._has_text[self._state] = True
            self._is_block_empty = False

    def _take_output(self) -> tuple[str, str]:
        output = self._output
        self._output = dict.fromkeys(output, "")
        return output[_State.REASONING], output[_State.ANSWER]
