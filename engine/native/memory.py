"""Cutting, grafting and rewinding the model's memory through llama.cpp's public calls.

The live sequence is worked on through a scratch sequence that shares its cells. A span holds only
the attention that reaches all the way back; recurrent and sliding-window state, which llama.cpp
calls partial, goes into checkpoints.
"""

import ctypes

import numpy as np
from llama_cpp import llama_cpp as ll

from cache.spans import State
from engine.native.context import LIVE, SCRATCH, Context

_WHOLE, _PARTIAL = 0, ll.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
_BYTES = ctypes.POINTER(ctypes.c_uint8)


class RejectedStateError(Exception):
    """llama.cpp refused the bytes. The live sequence is then in no known state."""


class Sequences:
    """The raw calls."""

    def __init__(self, context: Context) -> None:
        memory = ll.llama_get_memory(context.handle)
        assert memory is not None
        self._context, self._memory, self._pages = context.handle, memory, context.pages

    def clear(self) -> None:
        ll.llama_memory_clear(self._memory, False)

    def copy(self, source: int, target: int, start: int = -1, end: int = -1) -> None:
        ll.llama_memory_seq_cp(self._memory, source, target, start, end)

    def remove(self, sequence: int, start: int = -1) -> None:
        if not ll.llama_memory_seq_rm(self._memory, sequence, start, -1):
            raise RejectedStateError

    def first_position(self) -> int:
        return int(ll.llama_memory_seq_pos_min(self._memory, LIVE))

    def size(self, sequence: int, flags: int) -> int:
        return int(ll.llama_state_seq_get_size_ext(self._context, sequence, flags))

    def save(self, sequence: int, flags: int) -> State:
        state = self._pages.take(self.size(sequence, flags))
        pointer = ctypes.cast(state.ctypes.data, _BYTES)
        if ll.llama_state_seq_get_data_ext(self._context, pointer, len(state), sequence, flags) != len(state):
            raise RejectedStateError
        return state

    def load(self, sequence: int, state: State, flags: int) -> None:
        pointer = ctypes.cast(state.ctypes.data, _BYTES)
        if not ll.llama_state_seq_set_data_ext(self._context, pointer, len(state), sequence, flags):
            raise RejectedStateError


class SpanMemory:
    def __init__(self, context: Context) -> None:
        weights = context.weights
        self._sequences = Sequences(context)
        self._window, self._hybrid = weights.window, weights.is_hybrid
        self.needs_checkpoints = self._hybrid or self._window > 0
        # Loading these into a sequence empties its partial state. An empty window does not
        # replace a full one, so a window is first replaced by one of a single cell.
        self.clear()
        self._blanks = [self._sequences.save(LIVE, _PARTIAL)] if self._hybrid else []
        context.evaluate([0], 0, logits=False)
        if self._window:
            self._blanks.insert(0, self._sequences.save(LIVE, _PARTIAL))
        first = self.checkpoint_bytes()
        context.evaluate([0], 1, logits=False)
        self._first_bytes = first if self.needs_checkpoints else 0
        self._growth_bytes = self.checkpoint_bytes() - first
        self.typical_checkpoint_bytes = self.checkpoint_bytes_at(context.size)
        one, two = len(self.cut(0, 1)), len(self.cut(0, 2))
        self.token_bytes, self._header_bytes = two - one, 2 * one - two
        self.clear()

    def span_bytes(self, tokens: int) -> int:
        return self._header_bytes + tokens * self.token_bytes

    def checkpoint_bytes(self) -> int:
        return self._sequences.size(LIVE, _PARTIAL)

    def checkpoint_bytes_at(self, tokens: int) -> int:
        return self._first_bytes + self._growth_bytes * min(self._window, tokens)

    def clear(self) -> None:
        self._sequences.clear()

    def cut(self, start: int, end: int) -> State:
        self._sequences.copy(LIVE, SCRATCH, start, end)
        self._blank(SCRATCH)
        state = self._sequences.save(SCRATCH, _WHOLE)
        self._sequences.remove(SCRATCH)
        return state

    def graft(self, state: State) -> None:
        self._blank(LIVE)  # or the blank cell of each span would fill the window
        self._sequences.load(SCRATCH, state, _WHOLE)
        self._sequences.copy(SCRATCH, LIVE)
        self._sequences.remove(SCRATCH)

    def can_rewind(self, position: int) -> bool:
        # Removing a tail reports success even when the window that it would uncover is gone.
        window_intact = not self._window or self._sequences.first_position() <= max(
            0, position - self._window
        )
        return window_intact and not self._hybrid

    def truncate(self, position: int) -> None:
        """Unless `can_rewind` allowed it, a checkpoint must be loaded before anything is read."""
        if self._hybrid:
            self._blank(LIVE)
        self._sequences.remove(LIVE, position)

    def checkpoint(self) -> State:
        return self._sequences.save(LIVE, _PARTIAL)

    def load_checkpoint(self, state: State) -> None:
        self._sequences.load(LIVE, state, _PARTIAL)

    def _blank(self, sequence: int) -> None:
        for blank in self._blanks:
            self._sequences.load(sequence, blank, _PARTIAL)


class SnapshotMemory:
    """For memory that cannot be cut: spans are empty, and a checkpoint is the whole state."""

    needs_checkpoints = True
    token_bytes = 0

    def __init__(self, context: Context) -> None:
        self._sequences = Sequences(context)
        self.clear()
        context.evaluate([0], 0, logits=False)
        first = self.checkpoint_bytes()
        context.evaluate([0], 1, logits=False)
        self._first_bytes = first
        self._growth_bytes = self.checkpoint_bytes() - first
        self.typical_checkpoint_bytes = self.checkpoint_bytes_at(context.size // 2)
        self.clear()

    def span_bytes(self, tokens: int) -> int:
        return 0

    def checkpoint_bytes(self) -> int:
        return self._sequences.size(LIVE, _WHOLE)

    def checkpoint_bytes_at(self, tokens: int) -> int:
        return self._first_bytes + self._growth_bytes * tokens

    def clear(self) -> None:
        self._sequences.clear()

    def cut(self, start: int, end: int) -> State:
        return np.empty(0, np.uint8)

    def graft(self, state: State) -> None:
        """The checkpoint that follows holds it all."""

    def can_rewind(self, position: int) -> bool:
        return False

    def truncate(self, position: int) -> None:
        self.clear()

    def checkpoint(self) -> State:
        return self._sequences.save(LIVE, _WHOLE)

    def load_checkpoint(self, state: State) -> None:
        self._sequences.load(LIVE, state, _WHOLE)


Memory = SpanMemory | SnapshotMemory
