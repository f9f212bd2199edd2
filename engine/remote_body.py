"""A reply's request, as an OpenAI-compatible server takes it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from engine.calls.schemas import load_schema
from engine.commands import Generate
from engine.images import data_url
from engine.messages import Message, Segment, segments_of

Json = dict[str, Any]


def body_of(request: Generate) -> Json:
    """What the user did not choose is left to the server, which knows its model."""
    sampling = request.sampling
    chat = request.chat
    body = sampling.chosen_settings()
    if "repeat_penalty" in body:  # llama-server has this name, and vLLM and SGLang the other
        body["repetition_penalty"] = body["repeat_penalty"]
    if sampling.max_tokens:
        body["max_tokens"] = sampling.max_tokens
    if sampling.seed >= 0:
        body["seed"] = sampling.seed
    if chat.thinking and chat.effort:
        body["reasoning_effort"] = chat.effort
    if not chat.thinking:
        body["chat_template_kwargs"] = {"enable_thinking": False}
    if request.schema:
        schema = {"name": "answer", "schema": load_schema(request.schema, "The schema"), "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    messages = chat.messages
    if request.begun and request.begun.text:
        messages += (request.begun,)
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    body["messages"] = list(_messages(messages))
    body["stream_options"] = {"include_usage": True}
    return body | _tools(request)


def _tools(request: Generate) -> Json:
    """Servers agree on how to require one tool, but not on how to allow some, so the others are left out."""
    choice = request.tool_choice
    functions = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": load_schema(tool.parameters, f"The schema of {tool.name}"),
        }
        | ({"strict": True} if tool.strict else {})
        for tool in request.chat.tools
        if not choice.names or tool.name in choice.names
    ]
    if not functions:
        return {}
    fields = {
        "tools": [{"type": "function", "function": each} for each in functions],
        "tool_choice": choice.mode,
    }
    return fields if choice.parallel else fields | {"parallel_tool_calls": False}


def _messages(messages: Sequence[Message]) -> Iterator[Json]:
    calling = {message.id for message in messages if message.calls}  # their empty text holds the reasoning
    segments = [
        segment
        for segment in segments_of(messages)
        if segment.image or segment.role == "tool" or segment.content.strip() or segment.id in calling
    ]
    for role, same in groupby(segments, lambda segment: segment.role):
        if role == "tool":
            yield from (
                {"role": role, "tool_call_id": each.call_id, "content": each.content} for each in same
            )
        else:
            yield _message(list(same))


def _message(group: list[Segment]) -> Json:
    images = [
        {"type": "image_url", "image_url": {"url": data_url(each.image)}} for each in group if each.image
    ]
    text = "\n\n".join(segment.content for segment in group if segment.content)
    message: Json = {
        "role": group[0].role,
        "content": [*images, {"type": "text", "text": text}] if images else text,
    }
    if reasoning := next((segment.reasoning for segment in reversed(group) if segment.reasoning), ""):
        message["reasoning_content"] = reasoning
    if calls := [segment.call for segment in group if segment.call]:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in calls
        ]
    return message
