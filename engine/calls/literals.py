"""Turning arguments that are written as one value into JSON, while they stream."""

import json
from collections.abc import Callable

from engine.calls.cursor import Cursor, MalformedError, Reading
from engine.calls.formats import GEMMA_QUOTE, Notation
from engine.calls.patterns import any_of

PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}

_SCALAR = r"(?P<scalar>true|false|null|True|False|None|-?\d[\d.eE+-]*(?=[^\d.eE+-]))"
_JSON_ESCAPES = '"\\/bfnrtu'


def in_json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


class LiteralReader:
    """Numbers and JSON's escapes are passed on as they were written."""

    def __init__(self, cursor: Cursor, notation: Notation, write: Callable[[str], None]) -> None:
        self._cursor = cursor
        self._notation = notation
        self._write = write
        quotes = [GEMMA_QUOTE] if notation is Notation.GEMMA else ['"', "'"]
        self._quote = f"(?P<quote>{any_of(quotes)})"

    def arguments(self) -> Reading[None]:
        if self._notation is Notation.PYTHON:
            yield from self._cursor.expect(r"\(")
            yield from self._members("=", r"\)")
        else:
            yield from self._cursor.expect(r"\{")
            yield from self._members(":", r"\}")

    def _value(self) -> Reading[None]:
        match = yield from self._cursor.expect(rf"(?P<object>\{{)|(?P<array>\[)|{self._quote}|{_SCALAR}")
        if match["object"]:
            yield from self._members(":", r"\}")
        elif match["array"]:
            yield from self._items()
        elif match["quote"]:
            yield from self._string(match["quote"])
        else:
            self._write(PYTHON_CONSTANTS.get(match["scalar"], match["scalar"]))

    def _members(self, assignment: str, closing: str) -> Reading[None]:
        self._write("{")
        is_first = True
        while not (yield from self._cursor.take(closing)):
            if not is_first:
                yield from self._comma()
            is_first = False
            key = yield from self._cursor.expect(rf"{self._quote}|(?P<bare>[^{assignment}]+)(?={assignment})")
            if key["quote"]:
                yield from self._string(key["quote"])
            else:
                self._write(f'"{in_json_string(key["bare"].strip())}"')
            yield from self._cursor.expect(assignment)
            self._write(": ")
            yield from self._value()
        self._write("}")

    def _items(self) -> Reading[None]:
        self._write("[")
        is_first = True
        while not (yield from self._cursor.take(r"\]")):
            if not is_first:
                yield from self._comma()
            is_first = False
            yield from self._value()
        self._write("]")

    def _comma(self) -> Reading[None]:
        yield from self._cursor.expect(",")
        self._write(", ")

    def _string(self, quote: str) -> Reading[None]:
        self._write('"')
        ends = (quote,) if quote == GEMMA_QUOTE else (quote, "\\")  # Gemma's strings have no escapes
        while (yield from self._cursor.pass_until(ends, self._write_text)) != quote:
            yield from self._escape()
        self._write('"')

    def _escape(self) -> Reading[None]:
        """What follows a backslash. As in Python, one that escapes nothing stands for itself."""
        while not self._cursor.text:
            if self._cursor.has_ended:
                raise MalformedError
            yield
        letter = self._cursor.text[0]
        meanings = {"'": "'", "x": "\\u00", "\n": ""}
        if letter in _JSON_ESCAPES or letter in meanings:
            yield from self._cursor.skip(letter)
            self._write(meanings.get(letter, f"\\{letter}"))
        else:
            self._write_text("\\")

    def _write_text(self, text: str) -> None:
        self._write(in_json_string(text))
