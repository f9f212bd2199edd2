"""Finding where the end of a text stood before, in the same time however long the text is."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cache.symbols import INSIDE, Symbols

# The lengths of the runs of tokens that are indexed. A match between two of them is found by the shorter.
RUN_TOKENS = (1, 2, 3, 5, 8, 16)
LONGEST_RUN = RUN_TOKENS[-1]

# A run's hash is the sum of its tokens, each times a random number. Each column hashes runs of one length.
_WEIGHTS = np.random.default_rng(0).integers(2**63, size=(LONGEST_RUN, len(RUN_TOKENS))) | 1
_WEIGHTS *= np.arange(LONGEST_RUN, 0, -1)[:, None] <= np.array(RUN_TOKENS)
_TABLES = np.arange(len(RUN_TOKENS))


class MatchIndex:
    """For each length of run, a hash table has the last place at which a run with that hash ended.

    A place is the index in `text` of the token after a run. The tables never grow: a run that collides with
    another replaces it, and every match is checked against the text.
    """

    def __init__(self, capacity: int) -> None:
        self.text = np.full(LONGEST_RUN + capacity + 1, INSIDE, np.int64)
        self.end = LONGEST_RUN  # so that every place has a whole run before it
        self._runs = sliding_window_view(self.text, LONGEST_RUN)
        bits = (2 * capacity).bit_length()
        self._shift = 63 - bits
        self._mask = 2**bits - 1
        self._places = np.zeros((len(RUN_TOKENS), 2**bits), np.int32)

    def append(self, symbols: Symbols | list[int]) -> None:
        """A run is indexed once it is known what followed it."""
        start = self.end
        self.end += len(symbols)
        self.text[start : self.end] = symbols
        self._places[_TABLES, self._slots(start, self.end)] = np.arange(start, self.end)[:, None]

    def longest_match(self) -> tuple[int, int]:
        """A place that the same tokens led up to as lead up to the end, and how many. 0 if there is none."""
        places = self._places[_TABLES, self._slots(self.end, self.end + 1)[0]]
        places = places[places > 0]
        if not len(places):
            return 0, 0
        agreeing = self._runs[places - LONGEST_RUN] == self._runs[self.end - LONGEST_RUN]
        lengths = agreeing[:, ::-1].cumprod(axis=1).sum(axis=1)
        length, place = max(zip(lengths.tolist(), places.tolist(), strict=True))
        return place, length

    def _slots(self, start: int, end: int) -> Symbols:
        """For each of these places, its slot in each table."""
        hashes = self._runs[start - LONGEST_RUN : end - LONGEST_RUN] @ _WEIGHTS
        slots: Symbols = (hashes >> self._shift) & self._mask
        return slots
