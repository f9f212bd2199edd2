"""From a chat completion request to what the core takes."""

import math
import re
from collections.abc import Iterator, Sequence

import msgspec
from xxhash import xxh3_128_hexdigest

from app.api.completion import Completion
from app.api.errors import ApiError
from app.api.images import image_at
from app.api.protocols.chat_completions.schema import (
    AllowedToolsChoice,
    ApiMessage,
    Call,
    FunctionTool,
    Request,
    TextPart,
)
from app.api.protocols.fields import ANY_OBJECT, json_text, message_of, result_of, tool_of
from engine.commands import ToolChoice
from engine.messages import Message, Part, Reasoning, Text, ToolCall


def completion_of(request: Request) -> Completion:
    effort = request.reasoning_effort or request.reasoning.effort
    thinking, effort = request.reasoning_of(effort, request.reasoning.enabled and request.enable_thinking)
    limits = (request.max_completion_tokens, request.max_tokens, request.n_predict)
    limit = next((each for each in limits if each is not None), None)
    functions = [tool.function for tool in request.tools]
    return Completion(
        messages=tuple(map(_message, request.messages)),
        tools=tuple(tool_of(each.name, each.description, each.parameters, each.strict) for each in functions),
        tool_choice=_tool_choice(request),
        schema=_schema(request),
        sampling=request.sampling(limit),
        thinking=thinking,
        effort=effort,
        reads_only=limit == 0,
        choices=request.n,
        stop_strings=(request.stop,) if isinstance(request.stop, str) else request.stop,
        logit_bias=tuple(_logit_bias(request)),
        top_logprobs=request.top_logprobs if request.logprobs else None,
        temporary=not request.store,
        pinned_messages=request.pin_messages,
        pin_ids=tuple(_pin_ids(request.messages)),
    )


def _message(given: ApiMessage) -> Message:
    content = [TextPart(given.content)] if isinstance(given.content, str) else given.content or []
    parts: list[Part] = [
        Text(part.text) if isinstance(part, TextPart) else image_at(part.image_url.url) for part in content
    ]
    if given.role == "tool":
        return result_of(given.tool_call_id or "", parts)
    if given.role == "assistant":
        parts.append(Reasoning(given.reasoning_content or given.reasoning or ""))
        parts.extend(map(_call, given.tool_calls or []))
    elif given.tool_calls:
        raise ApiError(400, "Only an assistant message can have `tool_calls`.", "messages")
    return message_of("system" if given.role == "developer" else given.role, parts)


def _call(given: Call) -> ToolCall:
    arguments = given.function.arguments or {}
    text = arguments if isinstance(arguments, str) else json_text(arguments)
    return ToolCall(given.id or "", given.function.name, text)


def _tool_choice(request: Request) -> ToolChoice:
    parallel = request.parallel_tool_calls
    match request.tool_choice:
        case FunctionTool(function):
            return ToolChoice("required", (function.name,), parallel=False)
        case AllowedToolsChoice(allowed):
            return ToolChoice(allowed.mode, tuple(tool.function.name for tool in allowed.tools), parallel)
        case mode:
            return ToolChoice(mode, (), parallel)


def _schema(request: Request) -> str:
    format = request.response_format
    if format is None or format.type == "text":
        return "" if request.json_schema is None else json_text(request.json_schema)
    schema = format.json_schema.schema if format.json_schema else format.schema
    if schema is not None:
        return json_text(schema)
    if format.type == "json_schema":
        raise ApiError(400, "`response_format` lacks its `json_schema`.", "response_format")
    return ANY_OBJECT


def _logit_bias(request: Request) -> Iterator[tuple[int | str, float]]:
    """The keys of an object are text, so there a number names a token."""
    given = request.logit_bias
    for target, bias in given.items() if isinstance(given, dict) else given:
        is_token = isinstance(given, dict) and re.fullmatch("-?[0-9]{1,18}", str(target))
        yield int(target) if is_token else target, -math.inf if bias is False else float(bias)


def _pin_ids(messages: Sequence[ApiMessage]) -> Iterator[str]:
    """Stored pins are named after exactly these bytes, so they must never change."""
    id = ""
    for message in messages:
        if message.role == "tool" or message.tool_calls:
            return
        fields = {
            "role": message.role,
            "content": message.content,
            "reasoning_content": message.reasoning_content,
            "tool_calls": message.tool_calls,
        }
        id = xxh3_128_hexdigest(id.encode() + msgspec.json.encode(fields))
        yield id
