"""The rules for one tool's arguments, in the notation of the model's call format."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from engine.calls.formats import GEMMA_QUOTE, Notation, Tags
from engine.calls.literals import in_json_string
from engine.calls.patterns import SPACE, any_of, expression, literal
from engine.calls.schemas import Schema, cases_of, required_of
from engine.constraints.grammar import ANY_TEXT, Grammar, Rigor, without
from engine.constraints.members import MAX_TRACKED_MEMBERS, Keys, members_rule
from engine.errors import RefusedError

_COMMA = f",{SPACE}"
_COLON = f"{SPACE}:{SPACE}"
_JSON_KEYS = Keys('"', f'"{_COLON}', _COMMA, r'[^"\\\x00-\x1f]+', in_json_string)
_GEMMA_KEYS = Keys("", _COLON, _COMMA, r"[^\s:{}<](?:[^:{}]*[^\s:{}])?")
_KEYWORDS = Keys("", f"{SPACE}={SPACE}", _COMMA, r"[A-Za-z_][A-Za-z0-9_]*")
_KEYS_BY_NOTATION: dict[Notation | Tags, list[Keys]] = {
    Notation.GEMMA: [_GEMMA_KEYS],
    Notation.PYTHON: [_JSON_KEYS, Keys("'", f"'{_COLON}", _COMMA, r"[^'\\\x00-\x1f]+")],
}
_ESCAPE = r"""\\(?:[^ux]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})"""
_PYTHON_STRING = rf"""/"(?:[^"\\]|{_ESCAPE})*"|'(?:[^'\\]|{_ESCAPE})*'/"""
_PYTHON_CONSTANTS = {"boolean": "/True|False/", "null": "/None/"}

# The keywords that these rules pass over. A JSON value that has one of its type's is left to llguidance.
_UNENFORCED = {"oneOf", "allOf", "not", "if"}
_UNENFORCED_BY_TYPE = {
    "string": {"format"},
    "array": {"enum", "prefixItems", "contains", "uniqueItems", "unevaluatedItems"},
    "object": {
        "enum",
        "patternProperties",
        "propertyNames",
        "minProperties",
        "maxProperties",
        "dependentRequired",
        "dependentSchemas",
    },
}
_STRING_LIMITS = {"minLength", "maxLength", "pattern"}


class ArgumentRules:
    """A method returns an empty text for a schema that no value can meet."""

    def __init__(self, grammar: Grammar, notation: Notation | Tags, root: Schema, rigor: Rigor) -> None:
        self._grammar = grammar
        self._notation = notation
        self._root = root
        self._rigor = rigor
        self._values: dict[str, str] = {}  # rules, by the text of their schema, which may refer to itself

    def arguments(self) -> str:
        cases = [case for case in cases_of(self._root, self._root) if case["type"] == "object"]
        if not cases:
            raise RefusedError("its arguments are not an object")
        return _either([self._arguments_of(case) for case in cases])

    def _arguments_of(self, case: Schema) -> str:
        notation = self._notation
        case = {"additionalProperties": False} | case if case.get("properties") == {} else case
        if isinstance(notation, Tags):
            before, _, after = notation.opening.partition("$key")
            keys = Keys(expression(before), expression(after) + literal(notation.padding), "", r'[^<>"\n]+')
            if notation.escapes_keys:
                keys = replace(keys, spell=lambda key: key.replace("&", "&amp;").replace('"', "&quot;"))
            return self._members(case, keys, partial(self._tagged, tags=notation))
        if notation is Notation.PYTHON:
            return _between("(", self._members(case, _KEYWORDS, self._value), ")")
        return self._object(case)

    def _tagged(self, schema: object, tags: Tags) -> str:
        cases = cases_of(schema, self._root)
        strings = [self._raw_string(case, tags.padding, tags.closing) for case in cases if _is_string(case)]
        if (any_string := self._grammar.up_to(tags.closing)) in strings:
            return any_string  # it takes the spelling of every other value too
        others = [self._case(case, takes_python=True) for case in cases if not _is_string(case)]
        return _either([*strings, *(f"{rule} /{SPACE}{literal(tags.closing)}/" for rule in others)])

    def _value(self, schema: object) -> str:
        cases = cases_of(schema, self._root)
        key = json.dumps(cases)
        if cases and key not in self._values:
            name = self._values[key] = self._grammar.new_name()
            takes_python = self._notation is Notation.PYTHON
            self._grammar.define(name, [self._case(case, takes_python) for case in cases])
        return self._values.get(key, "")

    def _case(self, case: Schema, takes_python: bool) -> str:
        """With `takes_python`, True, False and None may be spelled as Python does."""
        is_json = self._notation not in (Notation.PYTHON, Notation.GEMMA)
        match case["type"]:
            case "object" | "array" if is_json and case.keys() & _UNENFORCED_BY_TYPE[case["type"]]:
                return self._json(case)
            case "object":
                return self._object(case)
            case "array":
                return self._array(case)
            case "string" if self._notation is Notation.GEMMA:
                return f"/{literal(GEMMA_QUOTE)}/ {self._raw_string(case, '', GEMMA_QUOTE)}"
            case "string" if self._notation is Notation.PYTHON:
                return self._python_string(case)
            case "boolean" | "null" if takes_python and "enum" not in case:
                return _either([self._json(case), _PYTHON_CONSTANTS[case["type"]]])
        return self._json(case)

    def _json(self, case: Schema) -> str:
        self._pass_over(case.keys() & _UNENFORCED)
        kept = {"type"} if self._rigor is Rigor.TYPES_ONLY else case.keys() - _UNENFORCED
        schema = {key: value for key, value in case.items() if key in kept}
        return self._grammar.json(schema, self._root, self._rigor)

    def _object(self, case: Schema) -> str:
        styles = _KEYS_BY_NOTATION.get(self._notation, [_JSON_KEYS])
        return _between("{", _either([self._members(case, keys, self._value) for keys in styles]), "}")

    def _members(self, case: Schema, keys: Keys, value_rule: Callable[[object], str]) -> str:
        self._check(case)
        if len(required_of(case)) > MAX_TRACKED_MEMBERS:
            self._pass_over({"required"})
        return members_rule(self._grammar, case, keys, value_rule)

    def _array(self, case: Schema) -> str:
        self._check(case)
        item = self._value({} if "prefixItems" in case else case.get("items", {}))
        least, most = self._bounds(case, "minItems", "maxItems")
        if not item or most == 0:
            return _between("[", "", "]")
        repeats = f"{{{max(0, least - 1)},{'' if most is None else most - 1}}}"
        more = "" if most == 1 else f"(/{SPACE}{_COMMA}/ {item}){repeats}"
        return rf"/\[{SPACE}/ ({item} {more}){'' if least else '?'} /{SPACE}\]/"

    def _python_string(self, case: Schema) -> str:
        self._check(case)
        self._pass_over(case.keys() & _STRING_LIMITS)
        if "enum" not in case:
            return _PYTHON_STRING
        spellings = {each for value in case["enum"] for each in (repr(value), f'"{in_json_string(value)}"')}
        return f"/{any_of(spellings)}/"

    def _raw_string(self, case: Schema, padding: str, closing: str) -> str:
        """A string without escapes, and what closes it."""
        self._check(case)
        limits = [f"/{any_of(case['enum'])}/"] if "enum" in case else []
        least, most = self._bounds(case, "minLength", "maxLength")
        if least or most is not None:
            limits.append(f"/(?s:.{{{least},{'' if most is None else most}}})/")
        if isinstance(pattern := case.get("pattern"), str) and self._rigor is not Rigor.TYPES_ONLY:
            limits.append(f"/{_anchored(pattern)}/")
        if not limits:
            return self._grammar.up_to(closing)
        limits.append(without(literal(closing.rstrip())))
        return self._grammar.terminal(f"({' & '.join(limits)}) /{literal(padding + closing)}/")

    def _bounds(self, case: Schema, least_key: str, most_key: str) -> tuple[int, int | None]:
        if self._rigor is Rigor.TYPES_ONLY:
            return 0, None
        least = case.get(least_key)
        most = case.get(most_key)
        return least if isinstance(least, int) else 0, most if isinstance(most, int) else None

    def _check(self, case: Schema) -> None:
        self._pass_over(case.keys() & (_UNENFORCED | _UNENFORCED_BY_TYPE[case["type"]]))

    def _pass_over(self, keywords: set[str]) -> None:
        if keywords and self._rigor is Rigor.STRICT:
            raise RefusedError(f"`{min(keywords)}` cannot be enforced in this model's format for calls")


def _is_string(case: Schema) -> bool:
    return bool(case["type"] == "string")


def _either(alternatives: list[str]) -> str:
    return f"({' | '.join(alternatives)})" if alternatives else ""


def _between(opening: str, rule: str, closing: str) -> str:
    return f"/{SPACE}{literal(opening)}/ {rule} /{SPACE}{literal(closing)}/"


def _anchored(pattern: str) -> str:
    """A schema's pattern may match anywhere in a string. A grammar's must match all of it."""
    start = "" if pattern.startswith("^") else ANY_TEXT
    end = "" if pattern.endswith("$") and not pattern.endswith("\\$") else ANY_TEXT
    inner = pattern[0 if start else 1 : None if end else -1]
    return start + "(?:" + inner.replace("\\/", "/").replace("/", "\\/").replace("\n", "\\n") + ")" + end
