"""The values that are stored as JSON: in the database, the export and the settings.

They resemble the engine's types, but they are the format of users' files, which a change in the engine must
not touch. A new field needs a default, and no field or value may be renamed.
"""

from typing import Literal

from msgspec import Struct

Role = Literal["system", "user", "assistant", "tool"]
Ending = Literal["complete", "stopped", "max_tokens", "context_full"]
Miss = Literal[
    "trimmed", "evicted", "skipped", "damaged", "other_model", "edited", "no_checkpoint", "rewritten", "cold"
]


class StatsRecord(Struct, frozen=True):
    """A reply's figures."""

    model: str
    ending: Ending
    seed: int
    reused_tokens: int
    read_tokens: int
    written_tokens: int
    first_token_seconds: float
    writing_seconds: float
    ahead_tokens: int = 0  # read before the request came
    left_out: tuple[int, int] = (0, 0)  # the range of segments that the model did not see
    miss: Miss | None = None  # why messages from before the newest one had to be read
    miss_turn: int = 0  # the first segment that was read
    reuse_is_known: bool = True  # a remote server may not say
    proposed_tokens: int = 0  # by speculation
    accepted_tokens: int = 0  # of those proposed

    @property
    def has_figures(self) -> bool:
        """False if the reply was stopped before any model took it up."""
        return bool(self.model or self.written_tokens)

    @property
    def tokens_per_second(self) -> float:
        if self.written_tokens < 2 or not self.writing_seconds:
            return 0
        return (self.written_tokens - 1) / self.writing_seconds


NO_FIGURES = StatsRecord(
    model="",
    ending="stopped",
    seed=-1,
    reused_tokens=0,
    read_tokens=0,
    written_tokens=0,
    first_token_seconds=0,
    writing_seconds=0,
)


class SummaryRecord(Struct, frozen=True):
    """What a model made of a chat, up to the reply that holds this."""

    text: str
    replaces: int  # so many of the branch's first messages, but for the system prompt and pins
    is_edited: bool = False
    is_refused: bool = False


class SamplingRecord(Struct, frozen=True):
    """None leaves a setting as the model's makers recommend it."""

    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    max_tokens: int = 0  # 0: no limit
    seed: int = -1  # negative: a new one for each reply
    dry_multiplier: float | None = None
    dry_base: float | None = None
    dry_allowed_length: int | None = None
    dry_penalty_last_n: int | None = None
    xtc_probability: float | None = None
    xtc_threshold: float | None = None
    stop_strings: tuple[str, ...] = ()


class AdapterRecord(Struct, frozen=True):
    path: str
    scale: float = 1.0


class PresetRecord(Struct, frozen=True):
    system_prompt: str = ""
    sampling: SamplingRecord = SamplingRecord()
    thinking: bool = True
    effort: str = ""


class OptionsRecord(Struct, frozen=True):
    """How a model is loaded. The defaults leave each choice to the fit."""

    context: int = 0
    kv_type: Literal["auto", "f16", "q8_0", "q4_0"] = "auto"
    threads: int = 0
    gpu_layers: int = -1
    ram_expert_layers: int = -1
    images: bool = True
    projector: str = ""
    template: str = ""
    sequences: int = 0
    heads: int = -1


class RemoteRecord(Struct, frozen=True):
    url: str
    model: str = ""
    has_key: bool = False


class ModelRecord(Struct, frozen=True):
    options: OptionsRecord = OptionsRecord()
    name: str = ""
    read_rate: float = 0
    remote: RemoteRecord | None = None
