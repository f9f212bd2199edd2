"""Turning arguments that stand between tags into JSON, while they stream."""

import ast
import html
import json
from collections.abc import Callable
from contextlib import suppress

import msgspec

from engine.calls.cursor import Cursor, MalformedError, Reading
from engine.calls.formats import Tags
from engine.calls.literals import in_json_string
from engine.calls.patterns import expression
from engine.calls.schemas import Schema, cases_of, properties_of, type_of

_STRING_WORDS = ("true", "string")  # as in `string="true"` and `type="string"`


class TaggedReader:
    """The text does not show a value's type, so the tool's schema decides it."""

    def __init__(self, cursor: Cursor, tags: Tags, schema: Schema, write: Callable[[str], None]) -> None:
        self._cursor = cursor
        self._tags = tags
        self._schema = schema
        self._write = write

    def arguments(self, tail: str) -> Reading[None]:
        opening = expression(self._tags.opening, key=r"(?P<key>[^\n]+?)", word="(?P<word>[a-z]+)")
        self._write("{")
        separator = ""
        while match := (yield from self._cursor.take(opening)):
            key = html.unescape(match["key"]) if self._tags.escapes_keys else match["key"]
            self._write(f'{separator}"{in_json_string(key)}": ')
            separator = ", "
            types = self._types_of(key)
            if "string" in types and len(types) > 1 and (word := match.groupdict().get("word")):
                types = {"string"} if word in _STRING_WORDS else types - {"string"}
            yield from self._value(types)
        # Until the tail has come, more arguments may have been meant, so the JSON must not look complete.
        if not (yield from self._cursor.peek(expression(tail))):
            raise MalformedError
        self._write("}")

    def _value(self, types: set[str]) -> Reading[None]:
        ends = (self._tags.padding + self._tags.closing, self._tags.closing)
        yield from self._cursor.skip(self._tags.padding)
        if types == {"string"}:
            self._write('"')
            yield from self._cursor.pass_until(ends, lambda text: self._write(in_json_string(text)))
            self._write('"')
        else:
            pieces: list[str] = []
            yield from self._cursor.pass_until(ends, pieces.append)
            self._write(_as_json("".join(pieces), types))

    def _types_of(self, key: str) -> set[str]:
        objects = [case for case in cases_of(self._schema, self._schema) if case["type"] == "object"]
        described = [properties_of(case)[key] for case in objects if key in properties_of(case)]
        schemas = described or [case.get("additionalProperties") or {} for case in objects] or [{}]
        return {case["type"] for schema in schemas for case in cases_of(schema, self._schema)}


def _as_json(text: str, types: set[str]) -> str:
    """The text is a string, unless it spells a value of another type that is allowed."""
    spelling = text.strip()
    # Some templates print values as Python does, and so their models write them.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if not _is_json(spelling):
            spelling = json.dumps(ast.literal_eval(spelling), ensure_ascii=False, allow_nan=False)
        found = type_of(json.loads(spelling))
        is_allowed = found in types or (found == "integer" and "number" in types)
        if "string" not in types or (is_allowed and found != "string"):
            return spelling
    return json.dumps(text, ensure_ascii=False)


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text)
    except msgspec.DecodeError:
        return False
    return True
