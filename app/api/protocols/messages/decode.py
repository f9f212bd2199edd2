"""From a request for a message to what the core takes."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from app.api.completion import Completion
from app.api.errors import ApiError
from app.api.images import image_in
from app.api.protocols.fields import json_text, message_of, result_of, tool_of
from app.api.protocols.messages.schema import (
    ApiMessage,
    ApiTool,
    ApiToolChoice,
    Content,
    DocumentBlock,
    ImageBlock,
    RedactedThinkingBlock,
    Request,
    SystemMessage,
    TextBlock,
    ThinkingBlock,
    ToolReference,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)
from engine.commands import ToolChoice
from engine.messages import Message, Part, Reasoning, Role, Text, Tool, ToolCall


def completion_of(request: Request) -> Completion:
    thinks = request.thinking.type != "disabled" or bool(request.chat_template_kwargs.reasoning_effort)
    thinking, effort = request.reasoning_of(request.output_config.effort, thinks)
    system = [SystemMessage(request.system)] if request.system else []
    tools = {tool.name: tool for tool in request.tools}
    format = request.output_config.format or request.output_format
    return Completion(
        messages=tuple(each for given in (*system, *request.messages) for each in _messages(given, tools)),
        tools=tuple(map(_tool, request.tools)),
        tool_choice=_tool_choice(request.tool_choice),
        schema=json_text(format.schema) if format else "",
        sampling=request.sampling(request.max_tokens),
        thinking=thinking,
        effort=effort,
        reads_only=request.max_tokens == 0,
        stop_strings=request.stop_sequences,
        temporary=not request.store,
    )


def _messages(given: ApiMessage, tools: Mapping[str, ApiTool]) -> Iterator[Message]:
    """Each result in a user's message becomes a message of its own, ahead of the rest."""
    blocks = [TextBlock(given.content)] if isinstance(given.content, str) else given.content
    results = [_result(block, tools) for block in blocks if isinstance(block, ToolResultBlock)]
    parts = [_part(block) for block in blocks if not isinstance(block, ToolResultBlock)]
    yield from results
    if parts or not results:
        yield message_of("system" if results and all(map(_is_reminder, parts)) else _role(given), parts)


def _is_reminder(part: Part) -> bool:
    """Claude Code adds these to results. Taken for a new question, one would end the model's turn."""
    return isinstance(part, Text) and part.text.lstrip().startswith("<system-reminder>")


def _role(given: ApiMessage) -> Role:
    if isinstance(given, SystemMessage):
        return "system"
    return "user" if isinstance(given, UserMessage) else "assistant"


def _result(result: ToolResultBlock, tools: Mapping[str, ApiTool]) -> Message:
    blocks = [TextBlock(result.content)] if isinstance(result.content, str) else result.content or []
    parts = [
        _definition(block, tools) if isinstance(block, ToolReference) else _part(block) for block in blocks
    ]
    return result_of(result.tool_use_id, [Text("The tool failed."), *parts] if result.is_error else parts)


def _definition(reference: ToolReference, tools: Mapping[str, ApiTool]) -> Text:
    """A deferred tool is described where it is found, so that the prompt before it stays as it was."""
    tool = tools.get(reference.tool_name)
    if tool is None:
        return Text(f"The tool {reference.tool_name} is no longer available.")
    definition = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return Text(f"You can now call this tool:\n{json_text(definition)}")


def _part(block: Content | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock) -> Part:
    match block:
        case TextBlock(text):
            return Text(text)
        case ThinkingBlock(text):
            return Reasoning(text)
        case RedactedThinkingBlock():
            return Reasoning("")
        case ToolUseBlock(id, name, input):
            return ToolCall(id, name, json_text(input))
        case ImageBlock(source) if source.type == "base64":
            return image_in(source.data)
        case DocumentBlock(source, title, context) if source.type == "text":
            return Text("\n\n".join(text for text in (title, context, source.data) if text))
    raise ApiError(400, "Branchline takes an image only as base64 data, and a document only as plain text.")


def _tool(given: ApiTool) -> Tool:
    if given.type not in (None, "custom"):
        raise ApiError(400, f"The tool `{given.name}` is Anthropic's own, so Branchline cannot offer it.")
    tool = tool_of(given.name, given.description, given.input_schema, given.strict)
    return structs.replace(tool, deferred=bool(given.defer_loading))


def _tool_choice(given: ApiToolChoice) -> ToolChoice:
    parallel = not given.disable_parallel_tool_use
    match given.type:
        case "tool":
            return ToolChoice("required", (given.name,), parallel)
        case "any":
            return ToolChoice("required", (), parallel)
        case mode:
            return ToolChoice(mode, (), parallel)
