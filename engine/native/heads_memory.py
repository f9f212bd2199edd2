"""A model's memory together with that of its prediction heads.

Whatever happens to a sequence in the one happens to it in the other. A span ends with the heads' cells for
the same tokens, and a checkpoint with the carried row, so the cache keeps both without knowing of them.
"""

import numpy as np

from cache.spans import State
from engine.native.context import Context, Run
from engine.native.heads import Heads
from engine.native.memory import RejectedStateError, SpanMemory


class HeadsMemory:
    shares_cells = True
    can_speculate = True

    def __init__(self, context: Context, model: SpanMemory, heads: Heads) -> None:
        self.heads = heads
        self.window = model.window
        self.needs_bookmarks = model.needs_bookmarks
        self.needs_checkpoints = model.needs_checkpoints
        self._model = model
        self._row_bytes = heads.carried_row(0).nbytes
        self.typical_checkpoint_bytes = self.checkpoint_bytes_at(context.size)
        runs = [Run(0, 0, [0, 0])]
        context.decode(runs)
        heads.follow(runs)
        one_token_bytes = len(self.cut(0, 0, 1))
        self.token_bytes = len(self.cut(0, 0, 2)) - one_token_bytes
        self._header_bytes = one_token_bytes - self.token_bytes
        self.reset()

    def span_bytes(self, tokens: int) -> int:
        """A span with an image is a little smaller, since the heads have no cells for it."""
        return self._header_bytes + tokens * self.token_bytes

    def checkpoint_bytes_at(self, tokens: int) -> int:
        return self._model.checkpoint_bytes_at(tokens) + self._row_bytes

    def reset(self) -> None:
        self._model.reset()
        self.heads.reset()

    def clear(self, sequence: int) -> None:
        self._model.clear(sequence)
        self.heads.end_at(sequence, 0)

    def fork(self, source: int, target: int) -> None:
        self._model.fork(source, target)
        self.heads.fork(source, target)

    def cut(self, sequence: int, start: int, end: int) -> State:
        return self._model.cut(sequence, start, end, trailer=self.heads.cut(sequence, start, end))

    def graft(self, sequence: int, state: State) -> None:
        trailer = self._model.graft(sequence, state)
        self.heads.graft(sequence, trailer)

    def can_rewind(self, sequence: int, position: int) -> bool:
        return self._model.can_rewind(sequence, position)

    def truncate(self, sequence: int, position: int) -> None:
        self._model.truncate(sequence, position)
        self.heads.end_at(sequence, position)

    def strip(self, sequence: int, position: int) -> None:
        self._model.strip(sequence, position)
        self.heads.end_at(sequence, position)

    def checkpoint(self, sequence: int) -> State:
        return self._model.checkpoint(sequence, trailer=self.heads.carried_row(sequence).view(np.uint8))

    def load_checkpoint(self, sequence: int, state: State) -> None:
        trailer = self._model.load_checkpoint(sequence, state)
        if len(trailer) != self._row_bytes:
            raise RejectedStateError
        self.heads.carry(sequence, trailer.copy().view(np.float32))

    def bookmark(self, sequence: int) -> None:
        self._model.bookmark(sequence)

    def return_to_bookmark(self, sequence: int, position: int) -> None:
        self._model.return_to_bookmark(sequence, position)
        self.heads.end_at(sequence, position)

    def drop_bookmark(self) -> None:
        self._model.drop_bookmark()
