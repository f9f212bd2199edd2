"""Writing a grammar in llguidance's dialect of Lark."""

import json
from enum import Enum, auto

from engine.calls.patterns import MAX_SPACE_CHARACTERS, SPACE, expression, literal
from engine.calls.schemas import Schema

SOME_SPACE = rf"[ \t\r\n]{{1,{MAX_SPACE_CHARACTERS}}}"
# A model that would rather not write JSON fills every gap that it is given, so a gap is a space or an indent.
_JSON_SPACE = rf" |\r?\n(?: {{0,{MAX_SPACE_CHARACTERS}}}|\t{{0,8}})"
ANY_TEXT = "(?s:.*)"


class Rigor(Enum):
    STRICT = auto()  # what cannot be enforced is an error
    LENIENT = auto()  # keywords that cannot be enforced are passed over
    TYPES_ONLY = auto()  # for a schema that does not compile even so


class Grammar:
    """Each method returns what stands for its result in the body of another rule."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._names: dict[str, str] = {}  # of the definitions so far, by their text
        self._count = 0

    def text(self, start: str) -> str:
        # Without forcing, the model spells a marker with the tokens that it was trained on.
        return "\n".join(['%llguidance {"no_forcing": true}', f"start: {start}", *self._lines])

    def new_name(self) -> str:
        self._count += 1
        return f"rule{self._count}"

    def define(self, name: str, alternatives: list[str]) -> None:
        self._lines.append(f"{name}: {' | '.join(alternatives)}")

    def terminal(self, body: str) -> str:
        """Only a terminal can be made of expressions that are joined by `&`, or negated by `~`."""
        return self._shared(body, "TEXT{}", "")

    def up_to(self, end: str) -> str:
        """Any text, and then this for the first time."""
        return self._shared(f"/{ANY_TEXT}{literal(end)}/", "text{}", "[lazy]")

    def json(self, schema: Schema, root: Schema, rigor: Rigor) -> str:
        """`schema` is a part of `root`, to which its references point."""
        if schema is not root and "$ref" in json.dumps(schema):
            schema = {"allOf": [_pointing_into_defs(schema)], "$defs": {"root": _pointing_into_defs(root)}}
        options = {
            "lenient": rigor is not Rigor.STRICT,
            "whitespace_pattern": _JSON_SPACE,
            "json_allow_general_unicode_escapes": True,
        }
        enforced = {key: value for key, value in schema.items() if key != "description"}
        return self._shared(f"%json {json.dumps(enforced | {'x-guidance': options})}", "json{}", "")

    def _shared(self, body: str, name_format: str, attributes: str) -> str:
        if body not in self._names:
            self._names[body] = name_format.format(len(self._names))
            self.define(self._names[body] + attributes, [body])
        return self._names[body]


def spaced(pattern: str, **placeholders: str) -> str:
    """A pattern, with any white space before it. Nothing stands for a pattern that is blank."""
    return f"/{SPACE}{expression(pattern, **placeholders)}/" if pattern.strip() else ""


def without(expression: str) -> str:
    """For a terminal: any text in which this is nowhere found."""
    return f"~/{ANY_TEXT}(?:{expression}){ANY_TEXT}/"


def _pointing_into_defs(part: object) -> object:
    if isinstance(part, list):
        return [_pointing_into_defs(item) for item in part]
    if not isinstance(part, dict):
        return part
    moved = {key: _pointing_into_defs(value) for key, value in part.items()}
    reference = part.get("$ref")
    if isinstance(reference, str) and reference.startswith("#"):
        moved["$ref"] = f"#/$defs/root{reference[1:]}"
    return moved
