"""The one token sequence that is in the model's memory."""

from collections.abc import Iterable

import numpy as np

from cache.spans import SPAN_TOKENS, Span, State, Symbols, shared_length
from engine.native.context import Context
from engine.native.memory import Memory


class Live:
    """Keeps the memory, the record of its symbols and its checkpoints in step."""

    def __init__(self, context: Context, memory: Memory) -> None:
        self.context, self.memory = context, memory
        self.checkpoints: dict[int, State] = {}
        self._buffer = np.zeros(context.size + SPAN_TOKENS, np.int64)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def symbols(self) -> Symbols:
        return self._buffer[: self._length]

    @property
    def checkpoint_bytes(self) -> int:
        return sum(map(len, self.checkpoints.values()))

    def span_bytes(self, tokens: int) -> int:
        return self.memory.span_bytes(tokens)

    def cut(self, start: int, end: int) -> State:
        return self.memory.cut(start, end)

    def resume_point(self, symbols: Symbols) -> tuple[int, State | None]:
        """How much of `symbols` can be had without the cache, and the checkpoint that it takes."""
        shared = shared_length(self.symbols, symbols)
        if shared == self._length or self.memory.can_rewind(shared):
            return shared, None
        position = max((position for position in self.checkpoints if position <= shared), default=0)
        return position, self.checkpoints.get(position)

    def read(self, tokens: list[int], logits: bool = False) -> None:
        self.context.evaluate(tokens, self._length, logits)
        self._append(tokens)

    def take_checkpoint(self) -> None:
        if self.memory.needs_checkpoints and self._length and self._length not in self.checkpoints:
            self.checkpoints[self._length] = self.memory.checkpoint()

    def drop_checkpoints(self, positions: Iterable[int]) -> None:
        for position in list(positions):
            self.checkpoints.pop(position, None)

    def rewind(self, position: int, checkpoint: State | None = None) -> None:
        if position == 0:
            self.memory.clear()
        elif position < self._length:
            self.memory.truncate(position)
        self._length = position
        self.drop_checkpoints(later for later in self.checkpoints if later > position)
        if checkpoint is not None:
            self.memory.load_checkpoint(checkpoint)

    def graft(self, span: Span, state: State) -> None:
        self.memory.graft(state)
        self._append(span.symbols)

    def _append(self, symbols: Symbols | list[int]) -> None:
        self._buffer[self._length : self._length + len(symbols)] = symbols
        self._length += len(symbols)
