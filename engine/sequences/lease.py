"""What a job asks of the pool, and what it then holds."""

from dataclasses import dataclass

from cache.spans import Entry
from cache.symbols import Symbols
from engine.commands import Priority
from engine.sequences.restore import Snapshot
from engine.sequences.sequence import Sequence


@dataclass(frozen=True, eq=False)
class Claim:
    """A sequence for this conversation or pin, with as many of the symbols as need no reading."""

    target: Entry
    symbols: Symbols
    logits: bool = False  # those of the last symbol are needed, so it is left unread unless they are at hand
    parks_on_leave: bool = True


@dataclass(eq=False)
class Lease:
    """A job's hold on a sequence. Look `sequence` up after every yield: a resumed job has a new one."""

    claim: Claim
    priority: Priority
    sequence: Sequence
    matched_tokens: int = 0  # so many were known, whether or not a state let them be used
    is_fork: bool = False  # it began as the twin of a sequence that stays
    fork_stop: int | None = None  # where reading stops for a checkpoint, for prompts like this to resume at
    seconds: float = 0  # that it took to acquire
    is_running: bool = True  # a paused job keeps its sequence until another needs the room
    snapshot: Snapshot | None = None  # then this keeps its state, if there is RAM for it

    @property
    def target(self) -> Entry:
        return self.claim.target

    @property
    def symbols(self) -> Symbols:
        """Those that the sequence has, or is yet to read if they are more."""
        return max(self.sequence.symbols, self.claim.symbols, key=len)
