"""Naming tools, and telling a real change in a definition from a change in its order."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from app.store.tool_values import ServerRecord, ToolRecord

_MAX_NAME_CHARACTERS = 64  # the strictest remote servers take no more, and only these characters
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")


def define(server: ServerRecord, own_name: str, description: str, schema: dict[str, Any]) -> ToolRecord:
    """A name that has to be altered ends in a digest, so that it stays unlike any other."""
    wanted = f"{server.name}__{own_name}"
    name = _UNSAFE.sub("_", wanted)
    if name != wanted or len(name) > _MAX_NAME_CHARACTERS:
        name = f"{name[: _MAX_NAME_CHARACTERS - 5]}_{_digest(wanted)[:4]}"
    return ToolRecord(name, description, json.dumps(schema, ensure_ascii=False), own_name, server.id)


def in_order(tools: Iterable[ToolRecord]) -> tuple[ToolRecord, ...]:
    """Sorted by name. Of several with one name, the last is kept."""
    by_name = {tool.name: tool for tool in tools}
    return tuple(by_name[name] for name in sorted(by_name))


def fingerprint(tool: ToolRecord) -> str:
    """What an approval is given for. The order of a schema's keys and of its choices does not count."""
    return _digest([tool.server_id, tool.own_name, tool.description, _unordered(json.loads(tool.parameters))])


def offered(tool: ToolRecord, servers: Iterable[ServerRecord]) -> ToolRecord | None:
    """The same tool as its server last listed it."""
    listed = (each for server in servers if server.id == tool.server_id for each in server.tools)
    return next((each for each in listed if each.own_name == tool.own_name), None)


def is_current(tool: ToolRecord, servers: Iterable[ServerRecord]) -> bool:
    now = offered(tool, servers)
    return now is not None and (now == tool or fingerprint(now) == fingerprint(tool))


def outdated(tools: Iterable[ToolRecord], servers: Sequence[ServerRecord]) -> list[ToolRecord]:
    """Those that their server has changed or withdrawn, or whose server was removed."""
    return [tool for tool in tools if tool.server_id and not is_current(tool, servers)]


def updated(tools: Sequence[ToolRecord], servers: Sequence[ServerRecord]) -> tuple[ToolRecord, ...]:
    stale = outdated(tools, servers)
    return in_order(filter(None, (offered(tool, servers) if tool in stale else tool for tool in tools)))


def _unordered(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _unordered(value[name], name) for name in sorted(value)}
    if isinstance(value, list):
        items = [_unordered(item) for item in value]
        return sorted(items, key=json.dumps) if key in ("required", "enum") else items
    return value


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
