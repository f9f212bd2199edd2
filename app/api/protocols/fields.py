"""Reading a request, and the fields that all protocols share."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from app.api.errors import ApiError
from app.api.protocols.codec import Json
from cache.settings import LARGEST
from engine.chat import EFFORTS, Sampling
from engine.messages import Message, Part, Reasoning, Role, Text, Tool, ToolCall, ToolResult

Request = TypeVar("Request")
Unsupported = Mapping[str, list[object]]  # each field, with the values of it that ask for nothing

Count = Annotated[int, Meta(ge=0, le=LARGEST)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Name = Annotated[str, Meta(min_length=1)]
StopString = Annotated[str, Meta(min_length=1, max_length=200)]
StopStrings = Annotated[tuple[StopString, ...], Meta(max_length=32)]
TopLogprobs = Annotated[int, Meta(ge=0, le=20)]

ANY_OBJECT = '{"type": "object"}'
_MAX_DRY_TOKENS = 2**20

# Other servers' fields that would change the answer. Any field that is not known at all is ignored.
_UNSUPPORTED: Unsupported = {
    "bad_words": [[]],
    "banned_strings": [[]],
    "chat_template": [""],
    "documents": [[]],
    "dynatemp_range": [0],
    "echo": [False],
    "grammar": [""],
    "guided_choice": [],
    "guided_grammar": [],
    "guided_json": [],
    "guided_regex": [],
    "ignore_eos": [False],
    "lora": [[]],
    "min_tokens": [0],
    "mirostat": [0],
    "repeat_last_n": [64],
    "stop_token_ids": [[]],
    "structured_outputs": [{}],
    "top_a": [0],
    "top_n_sigma": [0, -1],
    "typical_p": [1],
    "use_beam_search": [False],
}


class TemplateOptions(Struct, frozen=True, forbid_unknown_fields=True):
    enable_thinking: bool | None = None
    reasoning_effort: str | None = None
    preserve_thinking: Literal[True] | None = None  # the engine always asks a template for this


class SharedFields(Struct, kw_only=True):
    stream: bool = False
    chat_template_kwargs: TemplateOptions = TemplateOptions()
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_k: Annotated[int, Meta(ge=-1, le=LARGEST)] | None = None  # -1 is vLLM's way to turn it off
    top_p: Fraction | None = None
    min_p: Fraction | None = None
    repeat_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    repetition_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None  # as vLLM calls it
    presence_penalty: Penalty | None = None
    frequency_penalty: Penalty | None = None
    dry_multiplier: Annotated[float, Meta(ge=0, le=100)] | None = None
    dry_base: Annotated[float, Meta(ge=1, le=100)] | None = None
    dry_allowed_length: Annotated[int, Meta(ge=1, le=_MAX_DRY_TOKENS)] | None = None
    dry_penalty_last_n: Annotated[int, Meta(ge=-1, le=_MAX_DRY_TOKENS)] | None = None  # -1: all
    xtc_probability: Fraction | None = None
    xtc_threshold: Fraction | None = None
    seed: int = -1

    def sampling(self, token_limit: int | None) -> Sampling:
        """A client says that there is no limit with None or -1, and the engine with 0."""
        return Sampling(
            temperature=self.temperature,
            top_k=0 if self.top_k == -1 else self.top_k,
            top_p=self.top_p,
            min_p=self.min_p,
            repeat_penalty=self.repetition_penalty or self.repeat_penalty,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            dry_multiplier=self.dry_multiplier,
            dry_base=self.dry_base,
            dry_allowed_length=self.dry_allowed_length,
            dry_penalty_last_n=_MAX_DRY_TOKENS if self.dry_penalty_last_n == -1 else self.dry_penalty_last_n,
            xtc_probability=self.xtc_probability,
            xtc_threshold=self.xtc_threshold,
            max_tokens=max(0, token_limit or 0),
            seed=self.seed,
        )

    def reasoning_of(self, effort: str | None, thinks_by_default: bool = True) -> tuple[bool, str]:
        """Whether the model is to think, and with what effort."""
        options = self.chat_template_kwargs
        level = (effort or options.reasoning_effort or "").lower()
        thinks = thinks_by_default if options.enable_thinking is None else options.enable_thinking
        return thinks and level != "none", level if level in EFFORTS else ""


def read_fields(body: bytes, unsupported: Unsupported) -> Json:
    """A field that is null counts as left out."""
    try:
        fields = _decoded(body)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"The request cannot be used: {error}") from error
    given = {name: value for name, value in fields.items() if value is not None}
    for name, neutral_values in {**_UNSUPPORTED, **unsupported}.items():
        if name in given and given[name] not in neutral_values:
            raise ApiError(400, f"Branchline does not support `{name}`.", name)
    return given


def checked(fields: Json, kind: type[Request]) -> Request:
    try:
        return msgspec.convert(fields, kind)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"The request cannot be used: {error}") from error


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def tool_of(name: str, description: str | None, parameters: Json | None, strict: bool | None) -> Tool:
    schema = json_text(parameters or {"type": "object", "properties": {}})
    return Tool(name, description or "", schema, strict=bool(strict))


def message_of(role: Role, parts: Iterable[Part]) -> Message:
    """In the order that the engine takes: reasoning first, and calls last."""
    said = [part for part in parts if part not in (Text(""), Reasoning(""))]
    if not any(isinstance(part, Text | ToolCall | ToolResult) for part in said):
        said.append(Text(""))
    said.sort(key=lambda part: (not isinstance(part, Reasoning), isinstance(part, ToolCall)))
    return Message("", role, tuple(said))


def result_of(call_id: str, parts: Iterable[Part]) -> Message:
    """A tool's message, from the texts and images that the tool returned."""
    returned = Message("", "tool", tuple(parts))
    images = [part for part in returned.parts if not isinstance(part, Text)]
    return Message("", "tool", (ToolResult(call_id, returned.text), *images))


def _decoded(body: bytes) -> Json:
    """JavaScript can cut a text inside an emoji. That half is replaced, so that the chat can go on."""
    try:
        return msgspec.json.decode(body, type=Json)
    except msgspec.DecodeError:
        units = json_text(json.loads(body)).encode("utf-16", "surrogatepass")
        return msgspec.json.decode(units.decode("utf-16", "replace"), type=Json)
