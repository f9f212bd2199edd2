"""The protocol's kinds of tools, as the plain functions that a local model knows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from app.api.errors import ApiError
from app.api.protocols.fields import json_text, tool_of
from app.api.protocols.responses.schema import ApiTool
from engine.messages import Tool

# A custom tool takes free text. To the model it is a function with this one argument.
_INPUT = "input"
_CUSTOM_PARAMETERS = {"type": "object", "properties": {_INPUT: {"type": "string"}}, "required": [_INPUT]}


@dataclass(frozen=True)
class ClientTool:
    """What the client calls a tool."""

    name: str
    namespace: str | None = None
    is_custom: bool = False


class Toolbox:
    """Tools that OpenAI would run itself, such as its web search, are left out."""

    def __init__(self, given: Sequence[ApiTool]) -> None:
        self.tools: list[Tool] = []
        self._by_flat_name: dict[str, ClientTool] = {}
        for tool, namespace in _flattened(given):
            if not tool.name:
                raise ApiError(400, "A tool lacks its `name`.", "tools")
            name = flat_name(tool.name, namespace)
            self.tools.append(_function(name, tool))
            self._by_flat_name[name] = ClientTool(tool.name, namespace, tool.type == "custom")

    def client_tool(self, name: str) -> ClientTool:
        return self._by_flat_name.get(name, ClientTool(name))


def flat_name(name: str, namespace: str | None) -> str:
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


def custom_arguments(input: str) -> str:
    return json_text({_INPUT: input})


def custom_input(arguments: str) -> str:
    """Empty for a call that has only begun."""
    with suppress(ValueError, KeyError):
        return str(msgspec.json.decode(arguments, type=dict[str, object])[_INPUT])
    return ""


def _flattened(
    tools: Sequence[ApiTool], namespace: str | None = None
) -> Iterator[tuple[ApiTool, str | None]]:
    for tool in tools:
        if tool.type == "namespace":
            yield from _flattened(tool.tools, tool.name)
        elif tool.type in ("function", "custom"):
            yield tool, namespace


def _function(name: str, tool: ApiTool) -> Tool:
    if tool.type == "function":
        return tool_of(name, tool.description, tool.parameters, tool.strict)
    description = tool.description or ""
    if tool.format and tool.format.definition:
        description += f"\n\nThe input must follow this grammar:\n{tool.format.definition}"
    return tool_of(name, description, _CUSTOM_PARAMETERS, strict=True)
