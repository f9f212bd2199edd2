"""A job is a generator. It never calls the model: it yields what it wants, and is resumed once it has it.

A job that yields None wants only to let others have a turn. Stop reaches it as a CancelledError.
"""

from collections.abc import Generator
from dataclasses import dataclass, field
from threading import Event
from typing import Any, TypeVar

from cache.symbols import Symbols
from engine.commands import Priority
from engine.native.sampler import Sampler
from engine.sequences.lease import Claim, Lease
from engine.speculation.proposal import Proposer


@dataclass(frozen=True, eq=False)
class Prefill:
    """One more slice of these symbols, up to `stop` at most."""

    symbols: Symbols
    stop: int
    logits: bool = False  # the sequence keeps those of the last symbol
    is_ahead: bool = False  # nobody has asked for it yet


@dataclass(frozen=True, eq=False)
class Decode:
    """Read these tokens, which were sampled, and sample what follows. The answer is Decoded."""

    tokens: list[int]
    sample: Sampler
    proposer: Proposer | None = None
    max_proposed: int = 0


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]  # the accepted ones of the proposal, and one more
    proposed: int


Want = Claim | Prefill | Decode  # a Claim's answer is a Lease, in place of any that the job held
Result = TypeVar("Result")
Steps = Generator[Want | None, Any, Result]


@dataclass(eq=False)
class Job:
    id: str
    priority: Priority
    steps: Steps[Any]
    stop: Event = field(default_factory=Event)

    # The rest is the scheduler's to change.
    want: Want | None = None
    answer: Lease | Decoded | None = None  # to what it wanted last
    lease: Lease | None = None
    is_done: bool = False
    result: Any = None  # what the generator returned
    error: Exception | None = None  # or what it raised
    held_up_by: Priority | None = None  # of the job that it waits behind
    running_since: int = 0  # counted in passes
    waiting_since: int = 0
    served_at: int = 0  # the pass at which it last had a slice read
    read_tokens: int = 0  # by the model, for this job
    has_decoded: bool = False

    @property
    def is_running(self) -> bool:
        return self.lease is not None and self.lease.is_running

    @property
    def is_waiting(self) -> bool:
        """For a sequence, or to be resumed."""
        return isinstance(self.want, Claim) if self.lease is None else not self.lease.is_running

    @property
    def is_new(self) -> bool:
        """It has no sequence, and has not been refused one."""
        return self.lease is None and self.held_up_by is None

    @property
    def is_displaced(self) -> bool:
        """Idle work is never resumed. Once it has been paused it ends, and begins again later."""
        return self.priority is Priority.IDLE and self.lease is not None and not self.lease.is_running

    @property
    def held(self) -> Lease:
        assert self.lease is not None
        return self.lease
