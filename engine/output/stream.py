"""The chain from a reply's tokens to its events: whole characters, then reasoning, then stop strings."""

import codecs
from collections.abc import Callable

from engine.commands import Generate
from engine.events import Delta
from engine.messages import Message
from engine.output.reasoning import ReasoningSplitter
from engine.output.stop_strings import StopFilter


class ReplyStream:
    def __init__(
        self, request: Generate, begun: Message, splitter: ReasoningSplitter, emit: Callable[[Delta], None]
    ) -> None:
        self._id = request.id
        self._emit = emit
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")  # holds back half a character
        self._splitter = splitter
        self._stop_filter = StopFilter(request.stop_strings)
        self._reasoning = [begun.reasoning]
        self._answer = [begun.text]

    @property
    def has_stopped(self) -> bool:
        """At a stop string."""
        return self._stop_filter.has_stopped

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning)

    @property
    def answer(self) -> str:
        return "".join(self._answer)

    def feed(self, piece: bytes) -> None:
        self._pass_on(*self._splitter.feed(self._decoder.decode(piece)), is_last=False)

    def finish(self) -> None:
        self._pass_on(*self._splitter.finish(), is_last=True)

    def _pass_on(self, reasoning: str, answer: str, is_last: bool) -> None:
        answer = self._stop_filter.feed(answer, is_last)
        if reasoning or answer:
            self._reasoning.append(reasoning)
            self._answer.append(answer)
            self._emit(Delta(self._id, reasoning, answer))
