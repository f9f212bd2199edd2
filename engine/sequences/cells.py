"""Counting the cells of the context. Each token takes one, and sequences share those of a common prefix."""

import numpy as np


class Cells:
    """Sequences are known by their ids."""

    def __init__(self, sequences: int) -> None:
        # For each pair, how many cells they share. On the diagonal, how many each has.
        self._shared = np.zeros((sequences, sequences), np.int64)
        self._is_earlier = np.tri(sequences, k=-1, dtype=np.int64)

    def used(self, ids: list[int] | None = None) -> int:
        """By these sequences, or by all."""
        shared = self._shared if ids is None else self._shared[np.ix_(ids, ids)]
        with_earlier = shared * self._is_earlier[: len(shared), : len(shared)]
        return int(shared.trace() - with_earlier.max(axis=1, initial=0).sum())

    def grow(self, id: int, count: int) -> None:
        self._shared[id, id] += count

    def shrink(self, id: int, length: int) -> None:
        self._shared[id] = np.minimum(self._shared[id], length)
        self._shared[:, id] = self._shared[id]

    def fork(self, source: int, target: int) -> None:
        self._shared[target] = self._shared[source]
        self._shared[:, target] = self._shared[:, source]
