"""What the engine is told about a conversation, a model and how to sample."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from engine.addresses import with_scheme
from engine.messages import Message, Segment, Tool, segments_of
from engine.summary import Summary, shortened

KvType = Literal["f16", "q8_0", "q4_0"]
KvChoice = Literal["auto", "f16", "q8_0", "q4_0"]

STARTER = "starter"
MAX_CHARACTERS = 8_000_000  # of a message or a file: some two million tokens
MAX_SEQUENCES = 8
EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")  # of reasoning
USUAL_EFFORTS = ("low", "medium", "high")


def nearest_effort(wanted: str, levels: Sequence[str]) -> str:
    """The higher of two that are as near. Empty if there are no levels, or none is wanted."""
    if wanted not in EFFORTS:
        return ""
    rank = EFFORTS.index
    return min(levels, key=lambda level: (abs(rank(level) - rank(wanted)), -rank(level)), default="")


@dataclass(frozen=True)
class Adapter:
    """A LoRA adapter or a control vector."""

    path: str
    scale: float = 1.0


@dataclass(frozen=True)
class Chat:
    title: str
    messages: tuple[Message, ...]
    date: datetime  # what a template prints as today; fixed, or the prefix would change at midnight
    thinking: bool = True
    temporary: bool = False  # its state never reaches the disk
    steering: tuple[Adapter, ...] = ()
    effort: str = ""  # of reasoning; empty leaves it to the template
    tools: tuple[Tool, ...] = ()
    summary: Summary | None = None  # a model on this computer reads it in place of the oldest turns

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        segments = segments_of(self.messages)
        return shortened(segments, self.summary) if self.summary else segments


@dataclass(frozen=True)
class Sampling:
    """What the user chose. None leaves a setting as the model's makers recommend it."""

    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    max_tokens: int = 0  # 0: until the model stops or the context is full
    seed: int = -1  # negative: a new one for each reply
    dry_multiplier: float | None = None
    dry_base: float | None = None
    dry_allowed_length: int | None = None
    dry_penalty_last_n: int | None = None
    xtc_probability: float | None = None
    xtc_threshold: float | None = None
    stop_strings: tuple[str, ...] = ()

    def chosen_settings(self) -> dict[str, Any]:
        """Those of SamplerSettings that are not left to the model."""
        values = {field.name: getattr(self, field.name, None) for field in fields(SamplerSettings)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class SamplerSettings:
    """Every setting decided. The defaults apply where neither the user nor the model's file says."""

    temperature: float = 0.8
    top_k: int = 40
    top_p: float = 0.95
    min_p: float = 0.05
    repeat_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    penalty_tokens: int = 64  # how far back the penalties look
    dry_multiplier: float = 0.0  # 0 turns DRY off. Its names and defaults are llama.cpp's, as are XTC's.
    dry_base: float = 1.75
    dry_allowed_length: int = 2
    dry_penalty_last_n: int = 64  # how far back DRY looks
    xtc_probability: float = 0.0  # 0 turns XTC off
    xtc_threshold: float = 0.1


@dataclass(frozen=True)
class ModelOptions:
    context: int = 0  # 0: chosen to fit
    kv_type: KvChoice = "auto"  # auto: chosen to fit
    threads: int = 0  # 0: one for each performance core
    gpu_layers: int = -1  # negative: chosen to fit
    ram_expert_layers: int = -1  # negative: chosen to fit
    images: bool = True
    projector: str = ""  # empty: the one beside the model, if any
    template: str = ""  # in place of the model's own
    sequences: int = 0  # chats in the model's memory at once; 0: chosen to fit
    heads: int = -1  # of prediction; negative: loaded if they fit, 0: left out, 1: room is made for them


@dataclass(frozen=True)
class Placement:
    """How a model is laid out in memory, with nothing left to choose."""

    context: int
    gpu_layers: int  # the last ones; the output counts as one
    ram_expert_layers: int = 0  # so many of the first layers keep their experts in RAM
    kv_type: KvType = "f16"
    layers_by_card: tuple[int, ...] = ()  # empty: llama.cpp shares them out by free memory
    takes_images: bool = False  # which need room for a larger batch
    maps_file: bool = True  # or else the weights are copied out of it
    sequences: int = 1  # chats in the model's memory at once, which share the context
    heads: str = ""  # the file whose prediction heads are loaded, which can be the model's own

    def describe(self, layers: int) -> str:
        count = "all" if self.gpu_layers >= layers else f"{self.gpu_layers} of"
        shares = [str(share) for share in self.layers_by_card if share]
        cards = f"{len(shares)} GPUs ({' + '.join(shares)})" if len(shares) > 1 else "the GPU"
        text = f"{count} {layers} layers on {cards}" if self.gpu_layers else "on the CPU"
        if self.gpu_layers and self.ram_expert_layers:
            text += f", the experts of {self.ram_expert_layers} in RAM"
        text += f", with a context of {self.context:,} tokens"
        if self.kv_type != "f16":
            text += f" in {self.kv_type}"
        if self.sequences > 1:
            text += f" for up to {self.sequences} replies at once"
        if self.heads:
            text += ", with prediction heads"
        return text


@dataclass(frozen=True)
class Remote:
    """A model on an OpenAI-compatible server."""

    url: str
    model: str = ""
    has_key: bool = False  # in the system keyring, under the url

    @classmethod
    def at(cls, address: str) -> "Remote":
        """An address as people type it, with or without its scheme and its /v1."""
        url = with_scheme(address.strip().rstrip("/").removesuffix("/chat/completions"))
        return cls(url if url.count("/") > 2 else f"{url}/v1")

    @property
    def host(self) -> str:
        return self.url.split("/")[2].rpartition("@")[2]

    @property
    def key(self) -> str:
        """Stands where a local model has its path."""
        return f"{self.url}#{self.model}"
