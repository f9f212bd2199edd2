"""Making all that a chat holds plain text, so that only its template can write a control token."""

import json
from collections.abc import Callable

from msgspec import structs
from xxhash import xxh3_64_hexdigest

from engine.calls.parser import ID_CHARACTERS
from engine.calls.schemas import load_schema
from engine.chat import MAX_CHARACTERS
from engine.errors import RefusedError
from engine.messages import Segment, Tool, ToolCall
from engine.prompt.tokenizer import IMAGE

Escape = Callable[[str], str]

_FILE_TAG_CHARACTERS = 512  # a file at the limit still passes, with its name around it
_UNSEEN_IMAGE = "[An image that you cannot see]"
_MAX_NESTING = 100


def escaped_segment(segment: Segment, escape: Escape, sees_images: bool) -> Segment:
    if segment.image:
        return structs.replace(segment, content=IMAGE if sees_images else _UNSEEN_IMAGE)
    length = len(segment.call.arguments if segment.call else segment.content)
    if length > MAX_CHARACTERS + _FILE_TAG_CHARACTERS:
        raise RefusedError.past(MAX_CHARACTERS, "A message", length, "characters")
    content = escape(segment.content)
    reasoning = segment.reasoning and escape(segment.reasoning)
    if (content, reasoning) == (segment.content, segment.reasoning) and not (segment.call or segment.call_id):
        return segment
    return structs.replace(
        segment,
        content=content,
        reasoning=reasoning,
        call=segment.call and _escaped_call(segment.call, escape),
        call_id=segment.call_id and _plain_id(segment.call_id),
    )


def escaped_tool(tool: Tool, escape: Escape) -> Tool:
    schema = load_schema(tool.parameters, f"The schema of the tool {tool.name}")
    return Tool(escape(tool.name), escape(tool.description), _escaped_json(schema, escape))


def _escaped_call(call: ToolCall, escape: Escape) -> ToolCall:
    """The arguments are spelled afresh, so that a client's way of spacing them changes nothing."""
    try:
        arguments = load_schema(call.arguments or "{}", "")
    except RefusedError:  # a call that was cut off may come back, and refusing it would end its chat for good
        arguments = {"arguments": call.arguments}
    return ToolCall(_plain_id(call.id), escape(call.name), _escaped_json(arguments, escape))


def _plain_id(id: str) -> str:
    is_plain = len(id) == ID_CHARACTERS and id.isascii() and id.isalnum()
    return id if is_plain else xxh3_64_hexdigest(id.encode(errors="replace"))[:ID_CHARACTERS]


def _escaped_json(value: object, escape: Escape) -> str:
    def escaped(part: object, depth: int) -> object:
        if depth > _MAX_NESTING:
            raise RefusedError(f"A tool's schema or arguments are nested more than {_MAX_NESTING} deep.")
        if isinstance(part, dict):
            return {escape(key): escaped(item, depth + 1) for key, item in part.items()}
        if isinstance(part, list):
            return [escaped(item, depth + 1) for item in part]
        return escape(part) if isinstance(part, str) else part

    return json.dumps(escaped(value, 0), ensure_ascii=False)
