"""Sequences for the cache alone, which never looks inside a state."""

from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from cache.settings import MIB
from cache.spans import Holding, Identity, Mark
from cache.symbols import symbols_of

UNIT = 16  # tokens in a mebibyte
MODEL = Identity("model")


@dataclass
class Bytes:
    checkpoints: dict = field(default_factory=dict)

    def span_bytes(self, tokens):
        return tokens * MIB // UNIT

    def cut(self, start, end):
        return np.full(self.span_bytes(end - start), start % 251, np.uint8)


def symbols(letters):
    return symbols_of(ord(letter) for letter in letters for _ in range(UNIT))


def holding(letters, pinned=False, identity=MODEL):
    """Each letter is a message of one mebibyte, and a message's id is the letters up to it."""
    ids = [f"pin {letters}"] * len(letters) if pinned else accumulate(letters)
    marks = [Mark(id, UNIT * (index + 1)) for index, id in enumerate(ids)]
    return Holding.of(identity, letters, symbols(letters), marks, pinned=pinned)


def with_checkpoints(count):
    return Bytes({UNIT * (index + 1): np.zeros(MIB, np.uint8) for index in range(count)})


def park(cache, *conversations):
    return [cache.park(holding(letters), Bytes()) for letters in conversations][-1]


def pin(cache, letters):
    return cache.pin(holding(letters, pinned=True), Bytes())


def titles(tier):
    return [held.title for held in tier.ledger.holdings.values()]
