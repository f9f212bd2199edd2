"""Questions about a JSON schema, which both the parser and the grammar ask."""

import json
from typing import Any
from urllib.parse import unquote

from engine.errors import RefusedError

Schema = dict[str, Any]

_TYPES = ("string", "number", "boolean", "null", "array", "object")
_TYPE_OF = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MAX_DEPTH = 16  # of references and unions within one value
_MAX_CASES = 1024


def load_schema(text: str, subject: str) -> Schema:
    try:
        schema = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"{subject} is not valid JSON: {error}") from error
    if not isinstance(schema, dict):
        raise RefusedError(f"{subject} is not a JSON object.")
    return schema


def type_of(value: object) -> str:
    return _TYPE_OF.get(type(value), "null")


def cases_of(schema: object, root: Schema, depth: int = 0) -> list[Schema]:
    """The schema as a choice among plain ones, each with one `type` and no reference or union.

    This may allow more than the schema does: what cannot be understood allows everything.
    """
    if schema is False:
        return []
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        schema = {}
    cases = _plain_cases(schema)
    parts = [*_list_at(schema, "allOf")]
    if "$ref" in schema:
        parts.append(_resolve(schema["$ref"], root))
    choices = [[part] for part in parts] + [_list_at(schema, union) for union in ("anyOf", "oneOf")]
    for choice in filter(None, choices):
        others = [case for part in choice for case in cases_of(part, root, depth + 1)]
        cases = [both for case in cases for other in others if (both := _merged(case, other))]
        if len(cases) > _MAX_CASES:
            return _plain_cases({})
    return cases


def properties_of(case: Schema) -> Schema:
    """Those that are required come first, whether they are described or not."""
    described = case.get("properties")
    return {name: {} for name in required_of(case)} | (described if isinstance(described, dict) else {})


def required_of(case: Schema) -> list[str]:
    return list(dict.fromkeys(name for name in _list_at(case, "required") if isinstance(name, str)))


def _plain_cases(schema: Schema) -> list[Schema]:
    """What the schema says by itself, apart from its references and unions."""
    rest = {key: value for key, value in schema.items() if key not in ("$ref", "allOf", "anyOf", "const")}
    named = schema.get("type")
    types = [each for each in (named if isinstance(named, list) else [named]) if each in (*_TYPES, "integer")]
    # These are only approximated here, so a case keeps a note of them.
    rest |= {key: True for key in ("oneOf", "allOf") if key in schema}
    values = [schema["const"]] if "const" in schema else _list_at(schema, "enum")
    if not values:
        return [rest | {"type": type} for type in types or _TYPES]
    found = dict.fromkeys(map(type_of, values))
    return [
        rest | {"type": type, "enum": [each for each in values if type_of(each) == type]} for type in found
    ]


def _merged(first: Schema, second: Schema) -> Schema | None:
    """None if no value can be of both. Where both give a keyword, the first's word stands."""
    types = {first["type"], second["type"]}
    if len(types) > 1 and types != {"integer", "number"}:
        return None
    both = second | first | {"type": min(types)}
    if first["type"] == "object" and "properties" in first and "properties" in second:
        both["properties"] = properties_of(second) | properties_of(first)
    if required := required_of(first) + required_of(second):
        both["required"] = required
    return both


def _list_at(schema: Schema, key: str) -> list[Any]:
    value = schema.get(key)
    return value if isinstance(value, list) else []


def _resolve(reference: object, root: Schema) -> object:
    if not str(reference).startswith("#"):
        return {}
    found: object = root
    for step in unquote(str(reference)).split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(found, list):
            found = {str(index): item for index, item in enumerate(found)}
        found = found.get(key, {}) if isinstance(found, dict) else {}
    return found
