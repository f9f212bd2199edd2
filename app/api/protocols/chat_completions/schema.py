"""A chat completion request, as far as Branchline takes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from app.api.completion import MAX_CHOICES
from app.api.errors import ApiError
from app.api.protocols.codec import Json
from app.api.protocols.fields import (
    Count,
    Name,
    SharedFields,
    StopString,
    StopStrings,
    TopLogprobs,
    Unsupported,
    checked,
    read_fields,
)
from cache.settings import LARGEST

_UNSUPPORTED: Unsupported = {
    "audio": [],
    "continue_final_message": [True],  # the last message's role decides
    "function_call": ["none", "auto"],
    "functions": [[]],
    "modalities": [["text"]],
    "web_search_options": [],
}

Bias = Annotated[float, Meta(ge=-100, le=100)] | bool  # false forbids the token
TokenLimit = Annotated[int, Meta(ge=-1, le=LARGEST)]


class TextPart(Struct, tag="text"):
    text: str


class ImageUrl(Struct):
    url: str


class ImagePart(Struct, tag="image_url"):
    image_url: ImageUrl


class CalledFunction(Struct):
    name: Name
    arguments: str | Json | None = None


class Call(Struct):
    function: CalledFunction
    id: str | None = None


class ApiMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart | ImagePart] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None  # as vLLM and Ollama call it
    tool_calls: list[Call] | None = None
    tool_call_id: str | None = None


class Function(Struct):
    name: Name
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class FunctionTool(Struct, tag="function"):
    function: Function


class AllowedTools(Struct):
    mode: Literal["auto", "required"]
    tools: Annotated[list[FunctionTool], Meta(min_length=1)]


class AllowedToolsChoice(Struct, tag="allowed_tools"):
    allowed_tools: AllowedTools


class NamedSchema(Struct):
    schema: Json = {}


class ResponseFormat(Struct):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: NamedSchema | None = None
    schema: Json | None = None  # where llama-server also takes it


class Reasoning(Struct, frozen=True):
    """As OpenRouter takes it."""

    effort: str | None = None
    enabled: bool = True


class StreamOptions(Struct, frozen=True):
    include_usage: bool = False


class Request(SharedFields):
    messages: Annotated[list[ApiMessage], Meta(min_length=1)]
    tools: tuple[FunctionTool, ...] = ()
    tool_choice: Literal["auto", "none", "required"] | FunctionTool | AllowedToolsChoice = "auto"
    parallel_tool_calls: bool = True
    response_format: ResponseFormat | None = None
    json_schema: Json | None = None  # llama-server's
    n: Annotated[int, Meta(ge=1, le=MAX_CHOICES)] = 1
    stream_options: StreamOptions = StreamOptions()
    max_tokens: TokenLimit | None = None
    max_completion_tokens: Count | None = None
    n_predict: TokenLimit | None = None  # llama-server's
    stop: StopString | StopStrings = ()
    logit_bias: dict[str, Bias] | tuple[tuple[int | str, Bias], ...] = ()
    logprobs: bool = False
    top_logprobs: TopLogprobs = 0
    reasoning_effort: str | None = None
    reasoning: Reasoning = Reasoning()
    enable_thinking: bool = True  # as Qwen's own API takes it
    add_generation_prompt: bool = False
    continue_final_message: bool = False
    pin_messages: Count = 0
    store: bool = True


def parse_request(body: bytes) -> Request:
    request = checked(read_fields(body, _UNSUPPORTED), Request)
    if request.add_generation_prompt and request.continue_final_message:
        raise ApiError(400, "`add_generation_prompt` and `continue_final_message` cannot both be true.")
    if request.pin_messages > len(request.messages):
        raise ApiError(400, "`pin_messages` is more than the number of messages.", "pin_messages")
    return request
