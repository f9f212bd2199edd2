"""From a request for a response to what the core takes."""

from collections.abc import Iterator
from itertools import groupby

from app.api.completion import Completion
from app.api.errors import ApiError
from app.api.images import image_at
from app.api.protocols.fields import ANY_OBJECT, json_text, message_of, result_of
from app.api.protocols.responses.schema import (
    AllowedTools,
    Content,
    CustomCall,
    FunctionCall,
    FunctionOutput,
    InputImage,
    Item,
    MessageItem,
    NamedTool,
    ReasoningItem,
    Request,
    TextFormat,
)
from app.api.protocols.responses.sealing import unsealed
from app.api.protocols.responses.tools import Toolbox, custom_arguments, flat_name
from engine.commands import ToolChoice
from engine.messages import Message, Part, Reasoning, Text, ToolCall


def completion_of(request: Request, toolbox: Toolbox) -> Completion:
    thinking, effort = request.reasoning_of(request.reasoning.effort)
    return Completion(
        messages=tuple(_messages(request)),
        tools=tuple(toolbox.tools),
        tool_choice=_tool_choice(request),
        schema=_schema(request.text.format or TextFormat()),
        sampling=request.sampling(request.max_output_tokens),
        thinking=thinking,
        effort=effort,
        reads_only=request.max_output_tokens == 0,
        continues=False,
        top_logprobs=request.top_logprobs if request.wants_logprobs else None,
        temporary=not request.store,
    )


def _messages(request: Request) -> Iterator[Message]:
    """One reply comes back as several items in a row: its reasoning, its text and each of its calls."""
    items = [MessageItem("user", request.input)] if isinstance(request.input, str) else request.input
    if request.instructions:
        yield message_of("system", [Text(request.instructions)])
    for is_reply, messages in groupby(map(_message, items), key=lambda message: message.role == "assistant"):
        if is_reply:
            yield message_of("assistant", [part for message in messages for part in message.parts])
        else:
            yield from messages


def _message(item: Item) -> Message:
    match item:
        case MessageItem(role, content):
            return message_of("system" if role == "developer" else role, _parts(content))
        case ReasoningItem():
            return message_of("assistant", [Reasoning(_reasoning(item))])
        case FunctionCall(id, name, arguments, namespace):
            return message_of("assistant", [ToolCall(id, flat_name(name, namespace), arguments or "{}")])
        case CustomCall(id, name, input, namespace):
            return message_of(
                "assistant", [ToolCall(id, flat_name(name, namespace), custom_arguments(input))]
            )
        case FunctionOutput(id, output):
            return result_of(id, _parts(output))


def _parts(content: Content) -> list[Part]:
    if isinstance(content, str):
        return [Text(content)]
    return [
        image_at(part.image_url or "") if isinstance(part, InputImage) else Text(part.text)
        for part in content
    ]


def _reasoning(item: ReasoningItem) -> str:
    content = "".join(thought.text for thought in item.content or [])
    summary = "\n\n".join(thought.text for thought in item.summary or [])
    return content or unsealed(item.encrypted_content or "") or summary


def _tool_choice(request: Request) -> ToolChoice:
    parallel = request.parallel_tool_calls
    match request.tool_choice:
        case NamedTool(name, namespace):
            return ToolChoice("required", (flat_name(name, namespace),), parallel=False)
        case AllowedTools(mode, tools):
            return ToolChoice(mode, tuple(flat_name(tool.name, tool.namespace) for tool in tools), parallel)
        case mode:
            return ToolChoice(mode, (), parallel)


def _schema(format: TextFormat) -> str:
    if format.type != "json_schema":
        return ANY_OBJECT if format.type == "json_object" else ""
    if format.schema is None:
        raise ApiError(400, "`text.format` lacks its `schema`.", "text")
    return json_text(format.schema)
