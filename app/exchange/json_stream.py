"""The JSON values in a file, one in memory at a time.

Exports hold things that strict parsers stop at: NaN, huge integers and halves of emoji. The standard
library's parser takes them all, so that none costs the chats that follow it.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

CHUNK_CHARACTERS = 2**20
_MAX_INTEGER_DIGITS = 20
_MAX_TOKEN_CHARACTERS = 16  # a parser that stops this near the end may only have run out of text
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class DamagedJsonError(Exception):
    """The rest of the file cannot be read."""


class Undecodable(dict[str, Any]):
    """An object that holds bytes which are not Unicode. They are U+FFFD in it."""


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= _MAX_INTEGER_DIGITS else float(digits)


_DECODER = json.JSONDecoder(parse_int=_integer, strict=False)


def json_values(file: IO[bytes]) -> Iterator[Any]:
    """The items of an array, or each value of a file of one or more. Nothing if it is not JSON."""
    start = file.read(1024)
    file.seek(0)
    encoding = json.detect_encoding(start)
    if start.decode(encoding, "ignore").lstrip()[:1] not in ("[", "{"):
        return
    text = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
    try:
        yield from _values(text)
    except RecursionError as error:
        raise DamagedJsonError("it is nested too deeply") from error
    except UnicodeError as error:
        raise DamagedJsonError(f"it is not {encoding}") from error
    finally:
        if not file.closed:
            text.detach()


def _values(text: IO[str]) -> Iterator[Any]:
    buffer = ""
    position = 0
    open_arrays = 0
    while True:
        between = _BETWEEN_VALUES.match(buffer, position)
        assert between is not None
        open_arrays += between[0].count("[") - between[0].count("]")
        position = between.end()
        try:
            value, end = _DECODER.raw_decode(buffer, position)
        except json.JSONDecodeError as error:
            if not _ran_out(error):
                raise DamagedJsonError(error.msg.lower()) from error
            # Doubling keeps the time for a long value in proportion to its length.
            more = text.read(max(CHUNK_CHARACTERS, len(buffer) - position))
            if not more and (open_arrays > 0 or position < len(buffer)):
                raise DamagedJsonError("it ends too soon") from error
            if not more:
                return
            buffer = buffer[position:] + more
            position = 0
        else:
            yield _with_whole_characters(value, buffer[position:end])
            position = end


def _ran_out(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos < _MAX_TOKEN_CHARACTERS


def _with_whole_characters(value: Any, source: str) -> Any:
    """SQLite cannot store half of a character, so each becomes U+FFFD."""
    is_undecodable = not source.isascii() and _SURROGATE.search(source) is not None
    if is_undecodable or _ESCAPED_SURROGATE.search(source):
        mended, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
        value = json.loads(mended) if count else value
    return Undecodable(value) if is_undecodable and isinstance(value, dict) else value
