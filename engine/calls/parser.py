"""Finding the tool calls in a reply while it streams."""

import random
import string
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import regex

from engine.calls.cursor import Cursor, MalformedError, Reading, compiled
from engine.calls.formats import CallFormat, Tags
from engine.calls.literals import LiteralReader
from engine.calls.patterns import SPACE, any_of, expression
from engine.calls.schemas import Schema
from engine.calls.tagged import TaggedReader
from engine.events import CallDelta

ID_CHARACTERS = 9  # letters and digits, since Mistral's templates take no other id


class Prose(Protocol):
    """Takes whatever is not a call."""

    def feed(self, text: str) -> None: ...

    @property
    def is_reasoning(self) -> bool: ...

    @property
    def is_between_blocks(self) -> bool:
        """Or at the start of an answer that has no word yet."""


class CallParser:
    """What may yet become a call is held back. What turns out to be none is passed on as text."""

    def __init__(
        self,
        format: CallFormat,
        schemas: Mapping[str, Schema],
        prose: Prose,
        begin: Callable[[str], bool] = lambda text: True,
        is_prose_free: bool = True,
    ) -> None:
        """`schemas` are by each tool's name. `begin` is given the text from a trigger on, and may refuse it.

        Without `is_prose_free` the reply follows a grammar, in which calls come before any answer.
        """
        self._format = format
        self._schemas = schemas
        self._prose = prose
        self._begin = begin
        self._is_prose_free = is_prose_free
        self._name = any_of(schemas)
        self._count = 0
        self._deltas: list[CallDelta] = []
        self._cursor = Cursor()
        self._reading = self._reply()

    def feed(self, text: str, is_last: bool = False) -> list[CallDelta]:
        self._cursor.text += text
        self._cursor.has_ended = is_last
        next(self._reading, None)
        deltas = self._deltas
        self._deltas = []
        return deltas

    def _reply(self) -> Reading[None]:
        cursor = self._cursor
        while (yield from self._prose_up_to_trigger()):
            count = self._count
            written = cursor.text.lstrip()
            gap = cursor.text.removesuffix(written)
            try:
                if self._begin(written):
                    yield from self._calls()
            except (MalformedError, RecursionError):
                if cursor.has_ended:
                    return  # the reply was cut off in a call
            if self._count == count:
                self._pass_on(len(gap) + 1)
            else:
                cursor.text = gap + cursor.text  # it is dropped, unless more text follows

    def _prose_up_to_trigger(self) -> Reading[bool]:
        """False if the reply ends first. The white space before a trigger belongs to it."""
        cursor = self._cursor
        anywhere = self._any_trigger(self._format.triggers)
        leading = self._any_trigger(self._format.leading_triggers)
        either = compiled(f"{anywhere.pattern}|{leading.pattern}")
        while cursor.text or not cursor.has_ended:
            if self._count and not (yield from cursor.peek(r"\S")):
                break  # only white space follows the calls
            found = either.search(cursor.text, partial=not cursor.has_ended)
            self._pass_on(found.start() if found else len(cursor.text))
            if not cursor.text:
                if not cursor.has_ended:
                    yield
                continue
            trigger = self._trigger_here(anywhere, either)
            match = trigger.match(cursor.text, partial=not cursor.has_ended) if trigger else None
            if match is None:
                self._pass_on(1)
            elif match.partial:
                yield
            else:
                return True
        return False

    def _trigger_here(
        self, anywhere: regex.Pattern[str], either: regex.Pattern[str]
    ) -> regex.Pattern[str] | None:
        if self._prose.is_between_blocks:
            return either
        if self._prose.is_reasoning and not self._format.ends_reasoning:
            return None
        return anywhere if self._is_prose_free else None

    def _any_trigger(self, patterns: tuple[str, ...]) -> regex.Pattern[str]:
        expressions = [SPACE + expression(pattern, name=self._name) for pattern in patterns]
        return compiled("|".join(expressions) or "(?!)")

    def _pass_on(self, length: int) -> None:
        if text := self._cursor.text[:length]:
            self._cursor.text = self._cursor.text[length:]
            self._prose.feed(text)

    def _calls(self) -> Reading[None]:
        cursor = self._cursor
        format = self._format
        head = self._head_after(format.opening)
        match = yield from cursor.take(head)
        if match is None:
            if cursor.is_start_of(head):
                raise MalformedError
            return
        while match:
            yield from self._call(match["name"])
            match = yield from cursor.take(self._head_after(format.separator))
        if format.closing:
            yield from cursor.expect(expression(format.closing))
        if format.afterword:
            yield from cursor.take(expression(format.afterword))

    def _head_after(self, lead: str) -> str:
        head = expression(self._format.head, name=f"(?P<name>{self._name})")
        # A name that ends the head is certain only with the next character, since one may begin another.
        end = r"(?=[^\w.-])" if self._format.head.endswith("$name") else ""
        return rf"{expression(lead)}\s*{head}{end}"

    def _call(self, name: str) -> Reading[None]:
        id = "".join(random.choices(string.ascii_letters + string.digits, k=ID_CHARACTERS))
        self._deltas.append(CallDelta(self._count, "", id, name))
        self._count += 1
        arguments = self._format.arguments
        if isinstance(arguments, Tags):
            reader = TaggedReader(self._cursor, arguments, self._schemas[name], self._write)
            yield from reader.arguments(self._format.tail)
        else:
            yield from LiteralReader(self._cursor, arguments, self._write).arguments()
        self._deltas[-1] = replace(self._deltas[-1], is_last=True)
        if self._format.tail:
            yield from self._cursor.expect(expression(self._format.tail))

    def _write(self, arguments: str) -> None:
        if self._deltas:
            self._deltas[-1] = replace(self._deltas[-1], arguments=self._deltas[-1].arguments + arguments)
        elif arguments:
            self._deltas.append(CallDelta(self._count - 1, arguments))
