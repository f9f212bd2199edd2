"""What the engine tells. An event about a request carries that request's id."""

from dataclasses import dataclass
from enum import StrEnum

from cache.report import CacheReport


class Ending(StrEnum):
    COMPLETE = "complete"
    STOPPED = "stopped"
    MAX_TOKENS = "max_tokens"
    CONTEXT_FULL = "context_full"


class Miss(StrEnum):
    """Why messages from before the newest one had to be read. The values are stored with replies."""

    TRIMMED = "trimmed"
    EVICTED = "evicted"
    SKIPPED = "skipped"
    DAMAGED = "damaged"
    OTHER_MODEL = "other_model"
    EDITED = "edited"
    NO_CHECKPOINT = "no_checkpoint"
    REWRITTEN = "rewritten"
    COLD = "cold"


@dataclass(frozen=True)
class ModelInfo:
    name: str
    device: str
    context_tokens: int
    token_bytes: int  # of cache, for each token
    uses_checkpoints: bool
    can_turn_off_thinking: bool
    template: str


@dataclass(frozen=True)
class ReplyStats:
    """Stored with each reply, so a new field needs a default."""

    model: str
    ending: Ending
    seed: int
    reused_tokens: int
    read_tokens: int
    written_tokens: int
    first_token_seconds: float
    writing_seconds: float
    left_out: tuple[int, int] = (0, 0)  # the range of turns that the model did not see
    miss: Miss | None = None
    miss_turn: int = 0  # the first turn that was read

    @property
    def tokens_per_second(self) -> float:
        return (self.written_tokens - 1) / self.writing_seconds if self.written_tokens > 1 else 0


@dataclass
class Totals:
    reused_tokens: int = 0
    read_tokens: int = 0
    idle_tokens: int = 0  # read while nobody waited: pins, and replies in their next turn's form
    saved_seconds: float = 0
    read_rate: float = 0  # tokens a second for the loaded model; 0 until measured


@dataclass(frozen=True)
class Progress:
    id: str
    label: str
    fraction: float


@dataclass(frozen=True)
class Loaded:
    id: str
    info: ModelInfo


@dataclass(frozen=True)
class Text:
    id: str
    reasoning: str
    answer: str


@dataclass(frozen=True)
class Finished:
    id: str
    stats: ReplyStats


@dataclass(frozen=True)
class Failed:
    id: str  # empty if the work was nobody's request
    message: str  # empty if the request was cancelled
    refused: bool = False  # the request itself is at fault, and was not begun


@dataclass(frozen=True)
class Status:
    cache: CacheReport
    totals: Totals
    live_id: str = ""
    live_tokens: int = 0


Event = Progress | Loaded | Text | Finished | Failed | Status
