"""Cutting, grafting, forking and rewinding the model's memory through llama.cpp's public calls.

A sequence is worked on through a scratch sequence that shares its cells. A span holds only the attention
that reaches all the way back. Recurrent and sliding-window state, which llama.cpp calls partial, goes into
checkpoints. The scratch sequence is empty between calls, except while it holds a bookmark.

A state can be given a trailer: other bytes that are saved after its own, and handed back when it is loaded.
"""

import ctypes
from typing import Protocol

import numpy as np
from llama_cpp import llama_cpp as ll

from cache.spans import State
from engine.native.context import Context, Run
from engine.native.pages import allocate

WHOLE = 0
PARTIAL = ll.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
_BYTES = ctypes.POINTER(ctypes.c_uint8)
_NO_TRAILER = np.empty(0, np.uint8)


class RejectedStateError(Exception):
    """llama.cpp refused the bytes. The sequence is then in no known state."""


class Memory(Protocol):
    """All that happens to a sequence, apart from a pass. SpanMemory says what each call does."""

    shares_cells: bool
    can_speculate: bool
    needs_checkpoints: bool
    needs_bookmarks: bool
    window: int  # the sliding window's tokens, or 0
    token_bytes: int
    typical_checkpoint_bytes: int

    def span_bytes(self, tokens: int) -> int: ...
    def checkpoint_bytes_at(self, tokens: int) -> int: ...
    def reset(self) -> None: ...
    def clear(self, sequence: int) -> None: ...
    def fork(self, source: int, target: int) -> None: ...
    def cut(self, sequence: int, start: int, end: int) -> State: ...
    def graft(self, sequence: int, state: State) -> object: ...
    def can_rewind(self, sequence: int, position: int) -> bool: ...
    def truncate(self, sequence: int, position: int) -> None: ...
    def strip(self, sequence: int, position: int) -> None: ...
    def checkpoint(self, sequence: int) -> State: ...
    def load_checkpoint(self, sequence: int, state: State) -> object: ...
    def bookmark(self, sequence: int) -> None: ...
    def return_to_bookmark(self, sequence: int, position: int) -> None: ...
    def drop_bookmark(self) -> None: ...


class RawMemory:
    """llama.cpp's own calls."""

    def __init__(self, context: ll.llama_context_p) -> None:
        memory = ll.llama_get_memory(context)
        assert memory is not None
        self._context = context
        self._memory = memory

    def reset(self) -> None:
        ll.llama_memory_clear(self._memory, False)

    def copy(self, source: int, target: int, start: int = -1, end: int = -1) -> None:
        """The two then share their cells. A recurrent state is shared whatever the range."""
        ll.llama_memory_seq_cp(self._memory, source, target, start, end)

    def remove(self, sequence: int, start: int = -1) -> None:
        if not ll.llama_memory_seq_rm(self._memory, sequence, start, -1):
            raise RejectedStateError

    def first_position(self, sequence: int) -> int:
        return int(ll.llama_memory_seq_pos_min(self._memory, sequence))

    def size(self, sequence: int, flags: int) -> int:
        return int(ll.llama_state_seq_get_size_ext(self._context, sequence, flags))

    def save(self, sequence: int, flags: int, trailer: State = _NO_TRAILER) -> State:
        size = self.size(sequence, flags)
        state = allocate(size + len(trailer))
        pointer = ctypes.cast(state.ctypes.data, _BYTES)
        if ll.llama_state_seq_get_data_ext(self._context, pointer, size, sequence, flags) != size:
            raise RejectedStateError
        state[size:] = trailer
        return state

    def load(self, sequence: int, state: State, flags: int) -> State:
        """Returns the state's trailer."""
        pointer = ctypes.cast(state.ctypes.data, _BYTES)
        size = ll.llama_state_seq_set_data_ext(self._context, pointer, len(state), sequence, flags)
        if not size:
            raise RejectedStateError
        return state[size:]


class SpanMemory:
    shares_cells = True
    can_speculate = True

    def __init__(self, context: Context) -> None:
        self._raw = RawMemory(context.handle)
        self._scratch = context.scratch
        self.window = context.weights.window
        self.needs_bookmarks = context.weights.is_hybrid
        self.needs_checkpoints = context.weights.is_hybrid or self.window > 0
        # Loading these into a sequence empties its partial state. An empty sliding window does not
        # replace a full one, so it is first replaced by one of a single cell.
        self.reset()
        self._blanks = [self.checkpoint(0)] if context.weights.is_hybrid else []
        context.decode([Run(0, 0, [0])])
        if self.window:
            self._blanks.insert(0, self.checkpoint(0))
        first_bytes = self._raw.size(0, PARTIAL)
        context.decode([Run(0, 1, [0])])
        self._first_bytes = first_bytes if self.needs_checkpoints else 0
        self._growth_bytes = self._raw.size(0, PARTIAL) - first_bytes
        self.typical_checkpoint_bytes = self.checkpoint_bytes_at(context.size)
        one_token_bytes = len(self.cut(0, 0, 1))
        self.token_bytes = len(self.cut(0, 0, 2)) - one_token_bytes
        self._header_bytes = one_token_bytes - self.token_bytes
        self.reset()

    def span_bytes(self, tokens: int) -> int:
        return self._header_bytes + tokens * self.token_bytes

    def checkpoint_bytes_at(self, tokens: int) -> int:
        return self._first_bytes + self._growth_bytes * min(self.window, tokens)

    def reset(self) -> None:
        self._raw.reset()

    def clear(self, sequence: int) -> None:
        self._raw.remove(sequence)

    def fork(self, source: int, target: int) -> None:
        self._raw.copy(source, target)

    def cut(self, sequence: int, start: int, end: int, trailer: State = _NO_TRAILER) -> State:
        self._raw.copy(sequence, self._scratch, start, end)
        self._blank(self._scratch)
        state = self._raw.save(self._scratch, WHOLE, trailer)
        self._raw.remove(self._scratch)
        return state

    def graft(self, sequence: int, state: State) -> State:
        """Returns the span's trailer."""
        self._blank(sequence)  # or the blank cell of each span would fill the sliding window
        try:
            trailer = self._raw.load(self._scratch, state, WHOLE)
            self._raw.copy(self._scratch, sequence)
        finally:
            self._raw.remove(self._scratch)
        return trailer

    def can_rewind(self, sequence: int, position: int) -> bool:
        if self.needs_bookmarks:
            return False
        # Removing a tail reports success even when the sliding window that it would uncover is gone.
        return not self.window or self._raw.first_position(sequence) <= max(0, position - self.window)

    def truncate(self, sequence: int, position: int) -> None:
        """Only where `can_rewind` allows it."""
        self._raw.remove(sequence, position)

    def strip(self, sequence: int, position: int) -> None:
        """Keep only the spans up to here. A checkpoint must be loaded before anything is read."""
        self._blank(sequence)
        self._raw.remove(sequence, position)

    def checkpoint(self, sequence: int, trailer: State = _NO_TRAILER) -> State:
        return self._raw.save(sequence, PARTIAL, trailer)

    def load_checkpoint(self, sequence: int, state: State) -> State:
        """Returns the checkpoint's trailer."""
        return self._raw.load(sequence, state, PARTIAL)

    def bookmark(self, sequence: int) -> None:
        """Keep the recurrent state through the next pass. That writes a new one, so nothing is copied."""
        self._raw.copy(sequence, self._scratch, 0, 0)

    def return_to_bookmark(self, sequence: int, position: int) -> None:
        self._raw.copy(self._scratch, sequence, 0, 0)
        self._raw.remove(sequence, position)

    def drop_bookmark(self) -> None:
        self._raw.remove(self._scratch)

    def _blank(self, sequence: int) -> None:
        for blank in self._blanks:
            self._raw.load(sequence, blank, PARTIAL)


class SnapshotMemory:
    """For memory that cannot be cut: spans are empty, and a checkpoint is the whole state."""

    shares_cells = False
    needs_checkpoints = True
    needs_bookmarks = True
    token_bytes = 0

    def __init__(self, context: Context, can_copy: bool = True) -> None:
        self._raw = RawMemory(context.handle)
        self._scratch = context.scratch
        self.window = context.weights.window
        # A bookmark would share a sliding window's cells, and the pass would then find none to reuse.
        self.can_speculate = can_copy and not self.window
        self.reset()
        context.decode([Run(0, 0, [0])])
        self._first_bytes = self._raw.size(0, WHOLE)
        context.decode([Run(0, 1, [0])])
        self._growth_bytes = self._raw.size(0, WHOLE) - self._first_bytes
        self.typical_checkpoint_bytes = self.checkpoint_bytes_at(context.size // 2)
        self.reset()

    def span_bytes(self, tokens: int) -> int:
        return 0

    def checkpoint_bytes_at(self, tokens: int) -> int:
        return self._first_bytes + self._growth_bytes * tokens

    def reset(self) -> None:
        self._raw.reset()

    def clear(self, sequence: int) -> None:
        self._raw.remove(sequence)

    def fork(self, source: int, target: int) -> None:
        self._raw.copy(source, target)

    def cut(self, sequence: int, start: int, end: int) -> State:
        return np.empty(0, np.uint8)

    def graft(self, sequence: int, state: State) -> None:
        """The checkpoint that follows holds it all."""

    def can_rewind(self, sequence: int, position: int) -> bool:
        return False

    def truncate(self, sequence: int, position: int) -> None:
        raise RejectedStateError

    def strip(self, sequence: int, position: int) -> None:
        self.clear(sequence)

    def checkpoint(self, sequence: int) -> State:
        return self._raw.save(sequence, WHOLE)

    def load_checkpoint(self, sequence: int, state: State) -> None:
        self._raw.load(sequence, state, WHOLE)

    def bookmark(self, sequence: int) -> None:
        self._raw.copy(sequence, self._scratch)

    def return_to_bookmark(self, sequence: int, position: int) -> None:
        self._raw.remove(sequence)
        self._raw.copy(self._scratch, sequence)

    def drop_bookmark(self) -> None:
        self._raw.remove(self._scratch)
