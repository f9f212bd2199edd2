"""A sequence as the cache compares it: one number for each cell of the model's memory.

A token is its id. An image is a negative number made from its hash, then INSIDE for each further
cell, so another image, or the same one elsewhere, is another sequence.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Symbols = NDArray[np.int64]

INSIDE = -1
_SHORTFALL_BITS = 14


def symbols_of(tokens: Iterable[int]) -> Symbols:
    return np.fromiter(tokens, np.int64)


def image_symbols(digest: bytes, cells: int, positions: int) -> Symbols:
    """Some models give an image fewer positions than cells. Its first symbol records how many fewer."""
    symbols = np.full(cells, INSIDE, np.int64)
    hashed = xxh3_64_intdigest(digest) >> (_SHORTFALL_BITS + 2) | 1
    symbols[0] = -(hashed << _SHORTFALL_BITS | cells - positions)
    return symbols


def positions_in(symbols: Symbols) -> int:
    """The symbols must not end inside an image."""
    return len(symbols) - int((-symbols[symbols < INSIDE] % 2**_SHORTFALL_BITS).sum())


def image_edges(symbols: Symbols) -> list[int]:
    """Where each image starts and where it ends."""
    is_image = symbols < 0
    ends = np.flatnonzero(is_image & np.append(symbols[1:] != INSIDE, True)) + 1
    return sorted({*np.flatnonzero(symbols < INSIDE).tolist(), *ends.tolist()})


def shared_length(first: Symbols, second: Symbols) -> int:
    """Never ends inside an image of `first`."""
    length = min(len(first), len(second))
    differences = np.flatnonzero(first[:length] != second[:length])
    length = int(differences[0]) if len(differences) else length
    while length < len(first) and first[length] == INSIDE:
        length -= 1
    return length
