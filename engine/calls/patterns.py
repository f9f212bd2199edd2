"""The notation in which call formats are written down.

A pattern is the text that a model writes, with three additions:

- `$name`, `$key`, `$id` and `$word` stand for a tool's name, an argument's name, a call's id and any word.
- What is between `((` and `))` may be left out.
- White space may be left out, or be other white space.
"""

import re
from collections.abc import Iterable

# Bounded, so that a model that is held to a grammar cannot write white space for ever.
MAX_SPACE_CHARACTERS = 40
SPACE = rf"[ \t\r\n]{{0,{MAX_SPACE_CHARACTERS}}}"

_PIECE = re.compile(r"\$(?:name|key|id|word)|\(\(|\)\)|\s+|.")
_OPTIONAL = re.compile(r"\(\(.*?\)\)", re.DOTALL)
_MARKER = re.compile(r'<\|"\|>|<[^<>$\s"]+>|\[[A-Z_]+\]')
_SYNTAX = re.compile(r"[\\.+*?()|\[\]{}^$/]")
_EXPRESSIONS = {"((": "(?:", "))": ")?", "$id": "[A-Za-z0-9_-]{1,40}", "$word": "[a-z]{1,16}"}


def expression(pattern: str, **placeholders: str) -> str:
    """The pattern as a regular expression, in the syntax that Python and llguidance have in common."""
    known = _EXPRESSIONS | {f"${name}": value for name, value in placeholders.items()}
    pieces = _PIECE.findall(pattern.strip())
    return "".join(SPACE if piece.isspace() else known.get(piece) or literal(piece) for piece in pieces)


def literal(text: str) -> str:
    """An expression for just this text. llguidance does not take all the escapes of `re.escape`."""
    return _SYNTAX.sub(r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")


def any_of(texts: Iterable[str]) -> str:
    """The longest comes first, since one may begin with another."""
    return f"(?:{'|'.join(map(literal, sorted(texts, key=len, reverse=True)))})"


def spelled(pattern: str, name: str = "") -> str:
    """The pattern's shortest form, with its white space as it was written down."""
    return _OPTIONAL.sub("", pattern).replace("$name", name)


def markers_in(pattern: str) -> list[str]:
    """Its tags, such as `<tool_call>` and `[ARGS]`."""
    return _MARKER.findall(pattern)
