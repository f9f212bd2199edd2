"""What a request's tools, choice of tool and schema demand of its reply."""

from dataclasses import replace
from functools import cached_property

from engine.calls.schemas import Schema, load_schema
from engine.commands import Generate
from engine.constraints.compiler import Compiler, check
from engine.constraints.grammar import Rigor
from engine.constraints.replies import Calls, Frame, calls_grammar, no_calls_grammar, reply_grammar
from engine.errors import RefusedError
from engine.messages import Tool
from engine.prompt.tool_style import ToolStyle

MAX_TOOLS = 1024
MAX_SCHEMA_CHARACTERS = 2**20


class ReplyRules:
    """Making one refuses whatever cannot be kept."""

    def __init__(self, request: Generate, style: ToolStyle, frame: Frame, compiler: Compiler) -> None:
        self._request = request
        self._format = style.format
        self._frame = frame
        self._compiler = compiler
        self._schema = _schema_in(request.schema, "The schema") if request.schema else None
        self.calls: Calls | None = None
        if tools := _callable_tools(request):
            self.calls = Calls(
                style.format,
                {tool.name: _schema_in(tool.parameters, f"The schema of {tool.name}") for tool in tools},
                {tool.name: Rigor.STRICT if tool.strict else Rigor.LENIENT for tool in tools},
                style.is_parallel and request.tool_choice.parallel,
            )
            self._check_strict_tools(self.calls)

    @property
    def is_prose_free(self) -> bool:
        return self._schema is None and self._request.tool_choice.mode != "required"

    def from_the_start(self) -> str:
        """The grammar of the whole reply. Empty if the reply is free until it begins a call."""
        tools = self._request.chat.tools
        if self.is_prose_free:
            is_forbidden = tools and self.calls is None
            return no_calls_grammar(self._format, [tool.name for tool in tools]) if is_forbidden else ""
        schema = None if self._request.tool_choice.mode == "required" else self._schema
        grammar = reply_grammar(self._frame, self.calls and self._enforceable, schema)
        try:
            self._compiler.matcher(grammar)
        except RefusedError as error:
            raise RefusedError(f"The schema cannot be enforced: {error}") from error
        return grammar

    def from_a_trigger(self) -> str:
        return calls_grammar(self._enforceable, self._frame)

    @cached_property
    def _enforceable(self) -> Calls:
        """One odd tool among dozens must not stop an agent, so a schema that does not compile is loosened."""
        calls = self.calls
        assert calls is not None
        if not self._problem_with(calls):
            return calls
        schemas = dict(calls.schemas)
        rigors = dict(calls.rigors)
        for name, schema in calls.schemas.items():
            if self._problem_with(replace(calls, schemas={name: schema})):
                rigors[name] = Rigor.TYPES_ONLY
                if self._problem_with(replace(calls, schemas={name: schema}, rigors=rigors)):
                    schemas[name] = {}
        return replace(calls, schemas=schemas, rigors=rigors)

    def _check_strict_tools(self, calls: Calls) -> None:
        strict = {
            name: schema for name, schema in calls.schemas.items() if calls.rigors[name] is Rigor.STRICT
        }
        if not strict or not self._problem_with(replace(calls, schemas=strict)):
            return
        for name, schema in strict.items():
            if problem := self._problem_with(replace(calls, schemas={name: schema})):
                raise RefusedError(f"The schema of the strict tool {name} cannot be enforced: {problem}")

    def _problem_with(self, calls: Calls) -> str:
        try:
            check(calls_grammar(calls, self._frame))
        except RefusedError as error:
            return str(error)
        except RecursionError:
            return "it is nested too deeply"
        return ""


def _callable_tools(request: Generate) -> list[Tool]:
    tools = request.chat.tools
    choice = request.tool_choice
    names = [tool.name for tool in tools]
    if len(tools) > MAX_TOOLS:
        raise RefusedError.past(MAX_TOOLS, "The request", len(tools), "tools")
    if not all(names):
        raise RefusedError("A tool has no name.")
    if repeated := next((name for index, name in enumerate(names) if name in names[:index]), None):
        raise RefusedError(f"Two tools are named {repeated}.")
    if unknown := next((name for name in choice.names if name not in names), None):
        raise RefusedError(f"The choice of tool names {unknown}, which is not among the tools.")
    if choice.mode == "required" and not tools:
        raise RefusedError("A tool call is required, but there are no tools.")
    return [
        tool for tool in tools if choice.mode != "none" and (not choice.names or tool.name in choice.names)
    ]


def _schema_in(text: str, subject: str) -> Schema:
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise RefusedError.past(MAX_SCHEMA_CHARACTERS, subject, len(text), "characters")
    return load_schema(text, subject)
