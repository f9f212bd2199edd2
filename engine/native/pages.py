"""RAM for states. A page's first use costs more than the copy into it, so it can be paid for ahead."""

import mmap
import sys
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain

import numpy as np

from cache.spans import State

_SMALL_BYTES = 2**17

_background = ThreadPoolExecutor(1, "pages")


class Pages:
    def __init__(self) -> None:
        self._reserved: defaultdict[int, list[Future[State]]] = defaultdict(list)

    def reserve(self, sizes: Iterable[int]) -> None:
        """Have states of these sizes made ready on another thread, and no others."""
        earlier, self._reserved = self._reserved, defaultdict(list)
        for size in sizes:
            self._reserved[size].append(
                earlier[size].pop() if earlier[size] else _background.submit(_touched, size)
            )
        for unwanted in chain(*earlier.values()):
            unwanted.cancel()

    def take(self, size: int) -> State:
        if (waiting := self._reserved.get(size)) and not (state := waiting.pop(0)).cancel():
            return state.result()
        return _allocate(size)


def _touched(size: int) -> State:
    state = _allocate(size)
    state.fill(0)
    return state


def _allocate(size: int) -> State:
    """Straight from the system, so that an evicted state is given back. malloc would keep its hole."""
    if sys.platform == "win32" or size < _SMALL_BYTES:  # Windows' heap gives large blocks back itself
        return np.empty(size, np.uint8)
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    if sys.platform == "linux":
        with suppress(OSError):  # a kernel without huge pages only fills them more slowly
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8)
