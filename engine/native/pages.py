"""RAM for states."""

import mmap
import sys
from contextlib import suppress

import numpy as np

from cache.spans import State

_SMALL_BYTES = 2**17


def allocate(size: int) -> State:
    """Straight from the system, so that an evicted state is given back. malloc would keep its hole."""
    if sys.platform == "win32" or size < _SMALL_BYTES:  # Windows' heap gives large blocks back itself
        return np.empty(size, np.uint8)
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    if sys.platform == "linux":
        with suppress(OSError):  # a kernel without huge pages only fills them more slowly
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, np.uint8)
