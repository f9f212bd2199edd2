"""What the engine tells. An event about a request carries that request's id."""

import operator
from dataclasses import dataclass, field
from enum import StrEnum

from cache.report import CacheReport, Place
from engine.chat import USUAL_EFFORTS, Placement, SamplerSettings
from engine.errors import EngineError, FailureKind
from engine.summary import Summary

# Left free on each card, for the driver and the desktop. Windows does not refuse what no longer fits: it
# moves it to shared memory, where the model runs many times slower.
CARD_MARGIN_BYTES = 2**30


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
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int

    @property
    def spare_bytes(self) -> int:
        return max(0, self.free_bytes - CARD_MARGIN_BYTES)


@dataclass(frozen=True)
class Hardware:
    gpus: tuple[Gpu, ...]  # that the engine can use
    unused_card: str = ""  # one that is there although the engine has no GPU

    @property
    def gpu_bytes(self) -> int:
        return sum(gpu.total_bytes for gpu in self.gpus)


@dataclass(frozen=True)
class Footprint:
    card_bytes: tuple[int, ...]  # in the order of Hardware.gpus
    ram_bytes: int

    @property
    def gpu_bytes(self) -> int:
        return sum(self.card_bytes)


@dataclass(frozen=True)
class Fit:
    placement: Placement
    layers: int
    footprint: Footprint
    room_bytes: tuple[int, ...]  # what each card can spare

    @property
    def fits_the_cards(self) -> bool:
        return all(map(operator.le, self.footprint.card_bytes, self.room_bytes))


@dataclass(frozen=True)
class ModelInfo:
    name: str
    device: str
    footprint: Footprint = field(default=Footprint((), 0))
    plan: str = ""  # how it was loaded, in words
    sees_images: bool = True
    context_tokens: int = 0
    token_bytes: int = 0  # of cache, for each token
    checkpoint_bytes: int = 0  # 0 if the model needs none
    can_turn_off_thinking: bool = True
    efforts: tuple[str, ...] = USUAL_EFFORTS  # the levels of reasoning that its template has
    has_tools: bool = False  # its template has a format of its own for tools
    sampling: SamplerSettings | None = None  # as its makers recommend; None if a server decides
    is_remote: bool = False  # the device is then the server's host, and the figures are unknown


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
    ahead_tokens: int = 0  # read before the request came; neither reused nor waited for
    left_out: tuple[int, int] = (0, 0)  # the range of segments that the model did not see
    miss: Miss | None = None
    miss_turn: int = 0  # the first segment that was read
    reuse_is_known: bool = True  # a remote server may not say
    proposed_tokens: int = 0  # by speculation
    accepted_tokens: int = 0  # of those
    stop_string: str = ""  # that ended the reply, if one did

    @property
    def tokens_per_second(self) -> float:
        return (self.written_tokens - 1) / self.writing_seconds if self.written_tokens > 1 else 0


@dataclass
class Totals:
    reused_tokens: int = 0
    read_tokens: int = 0
    ahead_tokens: int = 0
    idle_tokens: int = 0  # read while nobody waited: pins, summaries, and replies in their next turn's form
    saved_seconds: float = 0
    read_rate: float = 0  # tokens a second for the loaded model; 0 until measured


@dataclass(frozen=True)
class Progress:
    id: str
    label: str
    fraction: float


@dataclass(frozen=True)
class Planned:
    id: str
    fit: Fit
    template: str  # the model's own


@dataclass(frozen=True)
class Loaded:
    id: str
    note: str = ""  # how it differs from what was asked for


@dataclass(frozen=True)
class Accepted:
    """A reply has passed every check, although it may still wait for its turn."""

    id: str
    prompt_tokens: int


@dataclass(frozen=True)
class Counted:
    id: str
    tokens: int


@dataclass(frozen=True)
class CallDelta:
    """The next piece of a tool call. Its pieces of arguments, joined, are a JSON object."""

    index: int  # among the reply's calls
    arguments: str
    id: str = ""  # only the first piece has these two
    name: str = ""
    is_last: bool = False  # a call that was cut off has no such piece, and must not be run


@dataclass(frozen=True)
class Logprob:
    """A token with its log probability, as the model gave it before any sampling setting."""

    token: int
    piece: bytes
    logprob: float
    top: tuple["Logprob", ...] = ()  # the likeliest tokens in its place, the likeliest first


@dataclass(frozen=True)
class Delta:
    """The next piece of a reply."""

    id: str
    reasoning: str
    answer: str
    calls: tuple[CallDelta, ...] = ()
    logprobs: tuple[Logprob, ...] = ()  # of the tokens written since the last Delta, if they were asked for


@dataclass(frozen=True)
class Finished:
    id: str
    stats: ReplyStats


@dataclass(frozen=True)
class Candidate:
    text: str  # of one token; empty if that ends the reply
    probability: float  # before any sampling setting
    is_written: bool  # the reply has this one


@dataclass(frozen=True)
class Predicted:
    id: str
    tail: str  # the word, with whatever stands before it in its first token; a candidate replaces all of it
    candidates: tuple[Candidate, ...]  # the likeliest first


@dataclass(frozen=True)
class Titled:
    id: str  # of the reply that wanted it
    title: str


@dataclass(frozen=True)
class Summarized:
    """The chat's next requests should have this summary. The engine has read the chat in that form."""

    id: str  # of the estimate that allowed it
    summary: Summary


@dataclass(frozen=True)
class Estimated:
    id: str
    tokens: int  # of the whole chat, before any message is left out
    draft_tokens: tuple[int, ...]  # of each of its segments
    unread_tokens: int
    fits: bool
    leaves_out: bool


@dataclass(frozen=True)
class Revisit:
    place: Place
    seconds: float  # until the first token
    is_restored: bool
    logit_difference: float  # the largest, from those of the sequence that stayed live
    matches: bool


@dataclass(frozen=True)
class SpeculationGain:
    """For text that the prompt has already, so that every proposed token is right."""

    writing_rate: float
    tokens_per_pass: float


@dataclass(frozen=True)
class Benched:
    id: str
    model: ModelInfo
    text_tokens: int
    question_tokens: int
    reading_seconds: float
    live_seconds: float
    writing_rate: float
    speculation: SpeculationGain | None  # None if the model cannot speculate
    revisits: tuple[Revisit, ...]
    unrelated_difference: float  # of the logits that the question gives without the text


@dataclass(frozen=True)
class Done:
    """The end of a request that has nothing more to tell."""

    id: str


@dataclass(frozen=True)
class Failed:
    id: str  # empty if the work was nobody's request
    message: str  # empty if the request was cancelled
    kind: FailureKind = FailureKind.UNAVAILABLE

    @classmethod
    def of(cls, id: str, error: Exception) -> "Failed":
        if isinstance(error, EngineError):
            return cls(id, str(error), error.kind)
        return cls(id, f"Unexpected error: {error!r}", FailureKind.INTERNAL)

    @property
    def refused(self) -> bool:
        """Whether the request itself is at fault, and was not begun."""
        return self.kind in (FailureKind.INVALID, FailureKind.CONTEXT)


@dataclass(frozen=True)
class Status:
    cache: CacheReport
    totals: Totals
    hardware: Hardware | None = None
    model: ModelInfo | None = None
    load_id: str = ""  # of the Load that brought that model
    live_ids: frozenset[str] = frozenset()

    def place_of(self, id: str) -> Place:
        """Where the state of a message or a pin is, for the model that is loaded."""
        if id in self.live_ids:
            return Place.LIVE
        return self.cache.place_of(id)


End = Loaded | Finished | Predicted | Counted | Benched | Done | Failed  # every request gets exactly one
Event = End | Progress | Planned | Accepted | Delta | Titled | Summarized | Estimated | Status
