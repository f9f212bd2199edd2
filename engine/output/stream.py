"""The chain from a reply's bytes to its events: whole characters, tool calls, reasoning, stop strings."""

import codecs
from collections.abc import Callable

from engine.calls.parser import CallParser, Prose
from engine.commands import Generate
from engine.events import CallDelta, Delta, Logprob
from engine.messages import Message
from engine.output.reasoning import ReasoningSplitter
from engine.output.stop_strings import StopFilter


class ReplyStream:
    def __init__(
        self,
        request: Generate,
        begun: Message,
        splitter: ReasoningSplitter,
        make_parser: Callable[[Prose], CallParser | None],
        emit: Callable[[Delta], None],
    ) -> None:
        self.has_calls = False
        self._id = request.id
        self._emit = emit
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")  # holds back half a character
        self._prose = _Prose(splitter)
        self._parser = make_parser(self._prose)
        self._stop_filter = StopFilter(request.stop_strings)
        self._logprobs: list[Logprob] = []  # that no Delta has taken yet
        self._reasoning = [begun.reasoning]
        self._answer = [begun.text]

    @property
    def stop_string(self) -> str:
        """The one at which the reply has stopped, if it has."""
        return self._stop_filter.found

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning)

    @property
    def answer(self) -> str:
        return "".join(self._answer)

    def feed(self, piece: bytes, logprob: Logprob | None = None) -> None:
        if logprob:
            self._logprobs.append(logprob)
        self._pass_on(self._decoder.decode(piece), is_last=False)

    def finish(self) -> None:
        self._pass_on("", is_last=True)

    def _pass_on(self, text: str, is_last: bool) -> None:
        calls: list[CallDelta] = []
        if self._parser:
            calls = self._parser.feed(text, is_last)
        else:
            self._prose.feed(text)
        reasoning, answer = self._prose.take(is_last)
        # What could begin a stop string is let go before a call, so that it does not come after the call.
        answer = self._stop_filter.feed(answer, is_last or bool(calls))
        if reasoning or answer or calls or (is_last and self._logprobs):
            self.has_calls = self.has_calls or bool(calls)
            self._reasoning.append(reasoning)
            self._answer.append(answer)
            self._emit(Delta(self._id, reasoning, answer, tuple(calls), tuple(self._logprobs)))
            self._logprobs.clear()


class _Prose:
    """Gathers what the splitter makes of the text that is no call."""

    def __init__(self, splitter: ReasoningSplitter) -> None:
        self._splitter = splitter
        self._pieces: list[tuple[str, str]] = []

    @property
    def is_reasoning(self) -> bool:
        return self._splitter.is_reasoning

    @property
    def is_between_blocks(self) -> bool:
        return self._splitter.is_between_blocks

    def feed(self, text: str) -> None:
        self._pieces.append(self._splitter.feed(text))

    def take(self, is_last: bool) -> tuple[str, str]:
        pieces = self._pieces
        self._pieces = []
        if is_last:
            pieces.append(self._splitter.finish())
        return "".join(reasoning for reasoning, _ in pieces), "".join(answer for _, answer in pieces)
