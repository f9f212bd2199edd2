"""A chat completion request, as far as Branchline takes it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from app.api.completion import MAX_CHOICES
from app.api.errors import ApiError
from cache.settings import LARGEST

# These fields change nothing about an answer.
_IGNORED = {
    "metadata",
    "model",
    "parallel_tool_calls",
    "prompt_cache_key",
    "safety_identifier",
    "service_tier",
    "user",
}
# These fields are not supported, but are accepted with the values that ask for nothing.
_NEUTRAL: dict[str, list[object]] = {
    "add_generation_prompt": [True, False],  # the last message's role decides
    "continue_final_message": [True],
    "functions": [[]],
    "logit_bias": [{}],
    "logprobs": [False],
    "modalities": [["text"]],
    "response_format": [{"type": "text"}],
    "tool_choice": ["none", "auto"],
    "tools": [[]],
}

Count = Annotated[int, Meta(ge=0, le=LARGEST)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
StopString = Annotated[str, Meta(min_length=1, max_length=200)]


class TextPart(Struct, tag="text"):
    text: str


class ImageUrl(Struct):
    url: str


class ImagePart(Struct, tag="image_url"):
    image_url: ImageUrl


class ApiMessage(Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[TextPart | ImagePart] | None = None
    reasoning_content: str | None = None
    tool_calls: list[Any] | None = None


class StreamOptions(Struct):
    include_usage: bool = False


class TemplateOptions(Struct, forbid_unknown_fields=True):
    enable_thinking: bool | None = None
    reasoning_effort: str | None = None


class Request(Struct):
    messages: Annotated[list[ApiMessage], Meta(min_length=1)]
    n: Annotated[int, Meta(ge=1, le=MAX_CHOICES)] = 1
    stream: bool = False
    stream_options: StreamOptions = msgspec.field(default_factory=StreamOptions)
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_k: Count | None = None
    top_p: Fraction | None = None
    min_p: Fraction | None = None
    repeat_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    max_tokens: Annotated[int, Meta(ge=-1, le=LARGEST)] | None = None
    max_completion_tokens: Count | None = None
    seed: int | None = None
    stop: StopString | Annotated[list[StopString], Meta(max_length=32)] = []
    reasoning_effort: str | None = None
    chat_template_kwargs: TemplateOptions = msgspec.field(default_factory=TemplateOptions)
    pin_messages: Count = 0
    store: bool = True


def parse_request(body: bytes) -> Request:
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
        given = {name: value for name, value in fields.items() if value is not None and name not in _IGNORED}
        if "repetition_penalty" in given:  # as vLLM calls it
            given["repeat_penalty"] = given.pop("repetition_penalty")
        for name, value in given.items():
            if name not in Request.__struct_fields__ and value not in _NEUTRAL.get(name, []):
                raise ApiError(400, f"Branchline does not support `{name}`.", name)
        request = msgspec.convert(given, Request)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"The request cannot be used: {error}") from error
    if any(message.tool_calls for message in request.messages):
        raise ApiError(400, "Branchline does not support `tool_calls`.", "messages")
    if request.pin_messages > len(request.messages):
        raise ApiError(400, "`pin_messages` is more than the number of messages.", "pin_messages")
    return request
