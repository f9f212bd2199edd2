"""A request for a response, as far as Branchline takes it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from app.api.errors import ApiError
from app.api.protocols.codec import Json
from app.api.protocols.fields import Count, Name, SharedFields, TopLogprobs, Unsupported, checked, read_fields

_UNSUPPORTED: Unsupported = {"background": [False], "pin_messages": [0], "prompt": []}
_STATE = ("previous_response_id", "conversation")
_STATELESS = "Branchline stores no responses. Send the whole conversation as `input`, with `store: false`."


class InputText(Struct, tag="input_text"):
    text: str


class OutputText(Struct, tag="output_text"):
    text: str


class InputImage(Struct, tag="input_image"):
    image_url: str | None = None


Content = str | list[InputText | OutputText | InputImage]


class MessageItem(Struct, tag="message"):
    role: Literal["system", "developer", "user", "assistant"]
    content: Content


class Thought(Struct):
    text: str


class ReasoningItem(Struct, tag="reasoning"):
    content: list[Thought] | None = None
    summary: list[Thought] | None = None
    encrypted_content: str | None = None


class FunctionCall(Struct, tag="function_call"):
    call_id: str
    name: Name
    arguments: str
    namespace: str | None = None


class CustomCall(Struct, tag="custom_tool_call"):
    call_id: str
    name: Name
    input: str
    namespace: str | None = None


class FunctionOutput(Struct, tag="function_call_output"):
    call_id: str
    output: Content


class CustomOutput(FunctionOutput, tag="custom_tool_call_output"):
    pass


Item = MessageItem | ReasoningItem | FunctionCall | CustomCall | FunctionOutput | CustomOutput


class Grammar(Struct):
    definition: str = ""


class ApiTool(Struct, omit_defaults=True):
    type: str  # "function", "custom", "namespace", or one of the tools that OpenAI runs itself
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    format: Grammar | None = None  # of a custom tool's input
    tools: list["ApiTool"] = []  # of a namespace


class NamedTool(Struct):
    name: Name
    namespace: str | None = None


class FunctionChoice(NamedTool, tag="function"):
    pass


class CustomChoice(NamedTool, tag="custom"):
    pass


class AllowedTools(Struct, tag="allowed_tools"):
    mode: Literal["auto", "required"]
    tools: Annotated[list[NamedTool], Meta(min_length=1)]


class TextFormat(Struct, frozen=True):
    type: Literal["text", "json_object", "json_schema"] = "text"
    schema: Json | None = None


class TextOptions(Struct, frozen=True):
    format: TextFormat | None = None


class ReasoningOptions(Struct, frozen=True):
    effort: str | None = None


class Request(SharedFields):
    input: str | Annotated[list[Item], Meta(min_length=1)]
    instructions: str | None = None
    tools: tuple[ApiTool, ...] = ()
    tool_choice: Literal["auto", "none", "required"] | FunctionChoice | CustomChoice | AllowedTools = "auto"
    parallel_tool_calls: bool = True
    text: TextOptions = TextOptions()
    reasoning: ReasoningOptions = ReasoningOptions()
    max_output_tokens: Count | None = None
    include: tuple[str, ...] = ()
    top_logprobs: TopLogprobs = 0
    store: bool = True

    @property
    def wants_logprobs(self) -> bool:
        return "message.output_text.logprobs" in self.include


def parse_request(body: bytes) -> Request:
    fields = read_fields(body, _UNSUPPORTED)
    for name in _STATE:
        if fields.get(name):
            raise ApiError(400, f"`{name}` cannot be used. {_STATELESS}", name)
    items = fields.get("input")
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and item.setdefault("type", "message") == "item_reference":
            raise ApiError(400, f"An `item_reference` cannot be used. {_STATELESS}", "input")
    return checked(fields, Request)
