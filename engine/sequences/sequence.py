"""One sequence of tokens in the model's memory."""

from collections.abc import Iterable

import numpy as np

from cache.spans import SPAN_TOKENS, Entry, Identity, Span, State
from cache.symbols import Symbols, positions_in, shared_length
from engine.native.context import Logits
from engine.native.memory import Memory, RejectedStateError
from engine.sequences.cells import Cells


class Sequence:
    """Keeps the memory, the record of its symbols and its checkpoints in step.

    Once it has left the model's memory, it still knows its symbols and checkpoints, but has no id.
    """

    def __init__(
        self, id: int, identity: Identity, memory: Memory, cells: Cells, context_tokens: int
    ) -> None:
        self._id: int | None = id
        self.identity = identity
        self.memory = memory
        self.owner: Entry | None = None  # the conversation, as it was when the sequence was acquired
        self.parks_on_leave = False  # one that was only looked at does not, nor one that is parked already
        self.is_off_disk = False  # the disk cache was cleared, and this conversation has had no reply since
        self.checkpoints: dict[int, State] = {}
        self.forks: set[int] = set()  # of those positions, the ones where another prompt went another way
        self.logits: Logits | None = None  # for the next token, if the last one ended a prompt
        self.position = 0  # the model's own count, which an image can leave short of the length
        self._cells = cells
        self._buffer = np.empty(context_tokens + SPAN_TOKENS, np.int64)
        self._ahead = np.zeros(len(self._buffer), bool)  # read before anyone asked, and not yet counted
        self._length = 0
        self._shares_window = False

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        """An empty sequence is still a sequence."""
        return True

    # Asking

    @property
    def id(self) -> int:
        assert self._id is not None, "The sequence has left the model's memory."
        return self._id

    @property
    def symbols(self) -> Symbols:
        return self._buffer[: self._length]

    @property
    def ahead_tokens(self) -> int:
        return int(self._ahead[: self._length].sum())

    def entry(self) -> Entry | None:
        """The owner, as far as it has been read or written. A draft after it is no part of it."""
        owner = self.owner
        if owner is None or not len(symbols := self.symbols[: owner.marks[-1].end]):
            return None
        temporary = owner.temporary or self.is_off_disk
        return Entry.of(owner.identity, owner.title, symbols, owner.marks, temporary=temporary)

    def shared_with(self, symbols: Symbols) -> int:
        return shared_length(self.symbols, symbols)

    def can_rewind(self, length: int) -> bool:
        """Without a checkpoint."""
        return self.memory.can_rewind(self.id, self._position_at(length))

    def resume_point(self, symbols: Symbols) -> tuple[int, State | None]:
        """How much of `symbols` can be had without the cache, and the checkpoint that it takes."""
        shared = self.shared_with(symbols)
        if shared == self._length or self.can_rewind(shared):
            return shared, None
        position = max((position for position in self.checkpoints if position <= shared), default=0)
        return position, self.checkpoints.get(position)

    def span_bytes(self, tokens: int) -> int:
        return self.memory.span_bytes(tokens)

    def cut(self, start: int, end: int) -> State:
        return self.memory.cut(self.id, self._position_at(start), self._position_at(end))

    # Growing

    def append(self, symbols: Symbols | list[int]) -> None:
        """Record what a pass has just put into the model's memory."""
        start = self._length
        self._length += len(symbols)
        self._buffer[start : self._length] = symbols
        self._ahead[start : self._length] = False
        self.position += positions_in(self._buffer[start : self._length])
        self.logits = None
        self._cells.grow(self.id, len(symbols))

    def graft(self, span: Span, state: State) -> None:
        self.memory.graft(self.id, state)
        self.append(span.symbols)

    def expect_proposal(self) -> None:
        """Before a pass whose last tokens may be rejected."""
        if self.memory.needs_bookmarks:
            self.memory.bookmark(self.id)

    def settle_proposal(self, kept: list[int], rejected: int) -> None:
        """After that pass. A recurrent state takes back all of it or none, and reads `kept` again later."""
        is_bookmarked = self.memory.needs_bookmarks
        if rejected and is_bookmarked:
            self.memory.return_to_bookmark(self.id, self.position)
        else:
            self.append(kept)
        if is_bookmarked:
            self.memory.drop_bookmark()
        elif rejected:
            if not self.memory.can_rewind(self.id, self.position):
                raise RejectedStateError
            self.memory.truncate(self.id, self.position)

    def mark_as_ahead(self, start: int) -> None:
        self._ahead[start : self._length] = True

    def clear_ahead(self, end: int) -> None:
        self._ahead[:end] = False

    # Checkpoints

    def take_checkpoint(self) -> None:
        if self.memory.needs_checkpoints and self._length and self._length not in self.checkpoints:
            self.checkpoints[self._length] = self.memory.checkpoint(self.id)

    def drop_checkpoints(self, positions: Iterable[int]) -> None:
        for position in list(positions):
            self.checkpoints.pop(position, None)
            self.forks.discard(position)

    def load_checkpoint(self, state: State) -> None:
        self.memory.load_checkpoint(self.id, state)

    # Going back

    def rewind(self, length: int) -> None:
        """To the tip, to the start, or to where `can_rewind` allows."""
        if length == 0:
            self.strip(0)
        elif length < self._length:
            self._shorten(length)
            self.memory.truncate(self.id, self.position)

    def strip(self, length: int) -> None:
        """Keep only the spans up to here. A model that needs a checkpoint must then be given one."""
        self._shorten(length)
        self._shares_window = False
        if length:
            self.memory.strip(self.id, self.position)
        else:
            self.memory.clear(self.id)

    # Forking and leaving

    def fork_from(self, source: "Sequence") -> None:
        """Become its twin, which copies no state. If the two have one id, this one takes its place."""
        self._length = len(source)
        self._buffer[: self._length] = source.symbols
        self._ahead[: self._length] = source._ahead[: self._length]
        self.position = source.position
        self.logits = source.logits
        self.checkpoints = dict(source.checkpoints)
        self.forks = set(source.forks)
        if source.id == self.id:
            source.abandon()
            return
        self.memory.fork(source.id, self.id)
        self._shares_window = self.memory.window > 0
        if self.memory.shares_cells:
            self._cells.fork(source.id, self.id)
        else:
            self._cells.grow(self.id, self._length)

    def unshare_window(self) -> None:
        """llama.cpp never reuses a sliding window's cell that two sequences hold, so a fork needs its own."""
        if self._shares_window:
            state = self.checkpoints.get(self._length)
            self.load_checkpoint(self.memory.checkpoint(self.id) if state is None else state)
            self._shares_window = False

    def succeed(self, suspended: "Sequence") -> None:
        """Take over from the sequence whose state this one has just been given."""
        self.owner = suspended.owner
        self.parks_on_leave = suspended.owner is not None
        self.is_off_disk = suspended.is_off_disk
        self.logits = suspended.logits if len(suspended) == self._length else None
        self.checkpoints = dict(suspended.checkpoints)
        self.forks = set(suspended.forks)
        self.drop_checkpoints(later for later in self.checkpoints if later > self._length)
        self.clear_ahead(self._length)

    def close(self) -> None:
        self.memory.clear(self.id)
        self.abandon(frees_cells=True)

    def abandon(self, frees_cells: bool = False) -> None:
        """Give up the id without touching the model's memory."""
        if frees_cells:
            self._cells.shrink(self.id, 0)
        self._id = None

    def _shorten(self, length: int) -> None:
        self.position = self._position_at(length)
        self._length = length
        self.logits = None
        self._cells.shrink(self.id, length)
        self.drop_checkpoints(later for later in self.checkpoints if later > length)

    def _position_at(self, length: int) -> int:
        return positions_in(self._buffer[:length])
