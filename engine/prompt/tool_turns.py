"""Making up for what a template cannot do with tools."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from engine.calls.formats import GEMMA_QUOTE, CallFormat, Notation, Tags
from engine.calls.patterns import spelled
from engine.messages import Segment, Tool, ToolCall
from engine.prompt.tool_style import ToolStyle
from engine.prompt.turns import Turn, joined

_EXAMPLE = ToolCall("", "TOOL_NAME", '{"ARGUMENT_NAME": "VALUE"}')


def definition_of(tool: Tool) -> dict[str, object]:
    """As templates take it. Many fail on a schema that does not spell out its type and properties."""
    parameters = json.loads(tool.parameters)
    parameters.setdefault("type", "object")
    parameters.setdefault("properties", {})
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def with_tools_described(
    segments: Sequence[Segment], tools: Sequence[Tool], format: CallFormat
) -> list[Segment]:
    """The tools are added to the system prompt."""
    lines = [json.dumps(definition_of(tool)["function"], ensure_ascii=False) for tool in tools]
    description = "\n\n".join(
        [
            "You can call these tools. Each line gives a tool, with a JSON schema for its arguments.",
            "\n".join(lines),
            "To call a tool, end your reply like this:",
            written(format, [_EXAMPLE]),
            "The next message will be the tool's response. Do not repeat a call that has been answered. "
            "Once you have what you need, or if you need no tool, answer the user in plain words.",
        ]
    )
    opening = len(list(takewhile(lambda segment: segment.role == "system", segments)))
    return [*segments[:opening], Segment("", "system", description), *segments[opening:]]


def fitted(turns: list[Turn], style: ToolStyle) -> list[Turn]:
    if not style.prints_calls:
        turns = [_with_calls_as_text(turn, style.format) if turn.calls else turn for turn in turns]
    if not style.prints_text_before_calls:
        turns = [_with_text_as_reasoning(turn) if turn.calls else turn for turn in turns]
    if not style.takes_question_after_result:
        turns = _with_questions_in_results(turns)
    return turns if style.is_parallel else list(_one_call_at_a_time(turns))


def written(format: CallFormat, calls: Sequence[ToolCall]) -> str:
    """As the model would write them."""
    texts = [
        spelled(format.head, call.name) + _arguments(format.arguments, call) + spelled(format.tail)
        for call in calls
    ]
    return spelled(format.opening) + spelled(format.separator).join(texts) + spelled(format.closing)


def _arguments(notation: Notation | Tags, call: ToolCall) -> str:
    """Between tags and in Gemma's notation only the example is ever written, whose values are strings."""
    items = json.loads(call.arguments).items()
    match notation:
        case Notation.JSON:
            return call.arguments
        case Notation.PYTHON:
            return "(" + ", ".join(f"{key}={value!r}" for key, value in items) + ")"
        case Notation.GEMMA:
            return "{" + ",".join(f"{key}:{GEMMA_QUOTE}{value}{GEMMA_QUOTE}" for key, value in items) + "}"
    return "".join(
        notation.opening.replace("$key", key) + notation.padding + value + notation.padding + notation.closing
        for key, value in items
    )


def _with_calls_as_text(turn: Turn, format: CallFormat) -> Turn:
    return joined(replace(turn, calls=()), Turn(turn.role, written(format, turn.calls)))


def _with_text_as_reasoning(turn: Turn) -> Turn:
    return replace(turn, content="", reasoning="\n\n".join(filter(None, (turn.reasoning, turn.content))))


def _with_questions_in_results(turns: list[Turn]) -> list[Turn]:
    kept: list[Turn] = []
    for turn in turns:
        if turn.role == "user" and kept and kept[-1].role == "tool":
            kept[-1] = joined(kept[-1], turn)
        else:
            kept.append(turn)
    return kept


def _one_call_at_a_time(turns: list[Turn]) -> Iterator[Turn]:
    """Each call gets a turn of its own, just before its result."""
    waiting: list[ToolCall] = []
    for turn in turns:
        while waiting and (turn.role != "tool" or turn.answered in waiting):
            yield Turn("assistant", "", calls=(waiting.pop(0),))
        yield replace(turn, calls=turn.calls[:1]) if turn.calls else turn
        waiting += turn.calls[1:]
