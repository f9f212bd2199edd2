"""The one token sequence that is in the model's memory."""

from collections.abc import Iterable

import numpy as np

from cache.spans import SPAN_TOKENS, Identity, Span, State
from cache.symbols import Symbols, positions_in, shared_length
from engine.native.context import Context
from engine.native.memory import Memory
from engine.native.steering import Steering
from engine.native.vision import Vision


class Live:
    """Keeps the memory, the record of its symbols and its checkpoints in step."""

    def __init__(self, context: Context, memory: Memory, vision: Vision | None, identity: Identity) -> None:
        self.context, self.memory, self._vision = context, memory, vision
        self.identity, self.steering = identity, Steering(context)
        self.checkpoints: dict[int, State] = {}
        self.forks: set[int] = set()  # of those positions, the ones where an earlier prompt went another way
        self._buffer = np.zeros(context.size + SPAN_TOKENS, np.int64)
        self._ahead = np.zeros(len(self._buffer), bool)  # read before anyone asked, and not yet counted
        self._has_logits = False
        self._length = 0
        self._position = 0  # the model's own count, which an image can leave short of the length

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
        return self.memory.cut(positions_in(self._buffer[:start]), positions_in(self._buffer[:end]))

    def reusable_part(self, prompt: Symbols) -> Symbols:
        """A prompt's last token must be read for its logits, unless it just was."""
        return prompt if self._has_logits and np.array_equal(self.symbols, prompt) else prompt[:-1]

    def mark_as_ahead(self, start: int) -> None:
        self._ahead[start : self._length] = True

    def claim_ahead(self) -> int:
        """How many of the symbols were read ahead. Each counts once."""
        count = int(self._ahead[: self._length].sum())
        self._ahead[:] = False
        return count

    def can_rewind(self, length: int) -> bool:
        """Without a checkpoint."""
        return self.memory.can_rewind(positions_in(self._buffer[:length]))

    def resume_point(self, symbols: Symbols) -> tuple[int, State | None]:
        """How much of `symbols` can be had without the cache, and the checkpoint that it takes."""
        shared = shared_length(self.symbols, symbols)
        if shared == self._length or self.can_rewind(shared):
            return shared, None
        position = max((position for position in self.checkpoints if position <= shared), default=0)
        return position, self.checkpoints.get(position)

    def steer(self, identity: Identity) -> None:
        """What was read in one mode is of no use in another."""
        if identity != self.identity:
            self.rewind(0)
            self.identity = identity
            self.steering.apply(identity.steering)

    def read(self, tokens: list[int], logits: bool = False) -> None:
        self.context.evaluate(tokens, self._position, logits)
        self._append(tokens, len(tokens))
        self._has_logits = logits

    def read_image(self, symbols: Symbols) -> None:
        assert self._vision is not None
        self._vision.evaluate(symbols, self._position)
        self._append(symbols, positions_in(symbols))

    def take_checkpoint(self) -> None:
        if self.memory.needs_checkpoints and self._length and self._length not in self.checkpoints:
            self.checkpoints[self._length] = self.memory.checkpoint()

    def drop_checkpoints(self, positions: Iterable[int]) -> None:
        for position in list(positions):
            self.checkpoints.pop(position, None)
            self.forks.discard(position)

    def rewind(self, length: int, checkpoint: State | None = None) -> None:
        self._position = positions_in(self._buffer[:length])
        if length == 0:
            self.memory.clear()
        elif length < self._length:
            self.memory.truncate(self._position)
        self._has_logits &= length == self._length and checkpoint is None
        self._length = length
        self.drop_checkpoints(later for later in self.checkpoints if later > length)
        if checkpoint is not None:
            self.memory.load_checkpoint(checkpoint)

    def graft(self, span: Span, state: State) -> None:
        self.memory.graft(state)
        self._append(span.symbols, positions_in(span.symbols))

    def _append(self, symbols: Symbols | list[int], positions: int) -> None:
        self._position, self._has_logits = self._position + positions, False
        self._ahead[self._length : self._length + len(symbols)] = False
        self._buffer[self._length : self._length + len(symbols)] = symbols
        self._length += len(symbols)
