"""A request for a message, as far as Branchline takes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from app.api.protocols.codec import Json
from app.api.protocols.fields import Count, Name, SharedFields, StopStrings, Unsupported, checked, read_fields

_UNSUPPORTED: Unsupported = {
    "compaction": [],
    "container": [],
    "mcp_servers": [[]],
    "pin_messages": [0],
    "thread": [],
}


class Source(Struct):
    type: str
    data: str = ""


class TextBlock(Struct, tag="text"):
    text: str


class ImageBlock(Struct, tag="image"):
    source: Source


class DocumentBlock(Struct, tag="document"):
    source: Source
    title: str | None = None
    context: str | None = None


class ThinkingBlock(Struct, tag="thinking"):
    thinking: str


class RedactedThinkingBlock(Struct, tag="redacted_thinking"):
    """Only Anthropic's servers can read it."""


class ToolReference(Struct, tag="tool_reference"):
    tool_name: Name


class ToolUseBlock(Struct, tag="tool_use"):
    id: str
    name: Name
    input: Json


class ToolResultBlock(Struct, tag="tool_result"):
    tool_use_id: str
    content: str | list[TextBlock | ImageBlock | DocumentBlock | ToolReference] | None = None
    is_error: bool | None = None


Content = TextBlock | ImageBlock | DocumentBlock


class UserMessage(Struct, tag_field="role", tag="user"):
    content: str | list[Content | ToolResultBlock]


class AssistantMessage(Struct, tag_field="role", tag="assistant"):
    content: str | list[TextBlock | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock]


class SystemMessage(Struct, tag_field="role", tag="system"):
    content: str | list[TextBlock]


ApiMessage = UserMessage | AssistantMessage | SystemMessage


class ApiTool(Struct):
    name: Name
    type: str | None = None  # "custom", or one of the tools that Anthropic defines
    description: str | None = None
    input_schema: Json | None = None
    strict: bool | None = None
    defer_loading: bool | None = None  # the model is told of it only once a result refers to it


class ApiToolChoice(Struct, frozen=True):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool = False


class Thinking(Struct, frozen=True):
    type: str = "disabled"


class OutputFormat(Struct):
    type: Literal["json_schema"]
    schema: Json


class OutputConfig(Struct, frozen=True):
    effort: str | None = None
    format: OutputFormat | None = None


class Request(SharedFields):
    messages: Annotated[list[ApiMessage], Meta(min_length=1)]
    system: str | list[TextBlock] = ""
    tools: tuple[ApiTool, ...] = ()
    tool_choice: ApiToolChoice = ApiToolChoice()
    max_tokens: Count | None = None
    stop_sequences: StopStrings = ()
    thinking: Thinking = Thinking()
    output_config: OutputConfig = OutputConfig()
    output_format: OutputFormat | None = None  # the earlier place of `output_config.format`
    store: bool = True


def parse_request(body: bytes) -> Request:
    return checked(read_fields(body, _UNSUPPORTED), Request)
