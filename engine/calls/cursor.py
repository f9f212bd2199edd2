"""Reading a text that arrives in pieces. A reader is a generator that yields whenever it needs more."""

from collections.abc import Callable, Generator
from functools import lru_cache
from typing import TypeVar

import regex

from engine.output.stop_strings import undecided_length

Result = TypeVar("Result")
Reading = Generator[None, None, Result]

compiled = lru_cache(256)(regex.compile)


class MalformedError(Exception):
    """The text is not what the format wants, or it ended too soon."""


class Cursor:
    def __init__(self) -> None:
        self.text = ""  # that has arrived, and has not been taken
        self.has_ended = False

    def peek(self, expression: str) -> Reading[regex.Match[str] | None]:
        """Whether the text goes on like this, after any white space. It waits until that is certain."""
        pattern = compiled(rf"\s*(?:{expression})")
        while (match := pattern.match(self.text, partial=not self.has_ended)) and match.partial:
            yield
        return match

    def is_start_of(self, expression: str) -> bool:
        return compiled(rf"\s*(?:{expression})").match(self.text, partial=True) is not None

    def take(self, expression: str) -> Reading[regex.Match[str] | None]:
        match = yield from self.peek(expression)
        if match:
            self.text = self.text[match.end() :]
        return match

    def expect(self, expression: str) -> Reading[regex.Match[str]]:
        match = yield from self.take(expression)
        if match is None:
            raise MalformedError
        return match

    def skip(self, prefix: str) -> Reading[bool]:
        """Take exactly this, if it comes next."""
        while len(self.text) < len(prefix) and prefix.startswith(self.text) and not self.has_ended:
            yield
        is_next = self.text.startswith(prefix)
        self.text = self.text.removeprefix(prefix)
        return is_next

    def pass_until(self, ends: tuple[str, ...], write: Callable[[str], None]) -> Reading[str]:
        """Pass the text on as it arrives, up to the first of these ends. That is taken, and returned."""
        while not (found := [(index, end) for end in ends if (index := self.text.find(end)) >= 0]):
            if self.has_ended:
                raise MalformedError
            certain = len(self.text) - undecided_length(self.text, ends)
            write(self.text[:certain])
            self.text = self.text[certain:]
            yield
        index, end = min(found)
        write(self.text[:index])
        self.text = self.text[index + len(end) :]
        return end
