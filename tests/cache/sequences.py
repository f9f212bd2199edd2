"""Sequences for the cache alone, which never looks inside a state."""

from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from cache.register import Queue
from cache.settings import MIB
from cache.spans import Entry, Identity, Mark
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


def entry(letters, pinned=False, identity=MODEL):
    """Each letter is a message of one mebibyte, and a message's id is the letters up to it."""
    ids = [f"pin {letters}"] * len(letters) if pinned else accumulate(letters)
    marks = [Mark(id, UNIT * (index + 1)) for index, id in enumerate(ids)]
    return Entry.of(identity, letters, symbols(letters), marks, pinned=pinned)


def with_checkpoints(count):
    return Bytes({UNIT * (index + 1): np.zeros(MIB, np.uint8) for index in range(count)})


def park(cache, *conversations):
    return [cache.park(entry(letters), Bytes()) for letters in conversations][-1]


def pin(cache, letters):
    return cache.pin(entry(letters, pinned=True), Bytes())


def titles(tier):
    """Told from the ids, since the disk keeps no titles."""
    return [row.id.removeprefix("pin ") for row in tier.ledger.register.queue(Queue.ALL)]


@dataclass
class Crumbs(Bytes):
    """States so small that thousands of conversations are quickly stored."""

    def span_bytes(self, tokens):
        return 8 * tokens


def numbered(number, identity=MODEL):
    """One of many conversations that have the same system prompt, and questions that begin alike."""
    tokens = [*[7] * 20, 1, 2, 3, *map(int, f"{number:07}"), *[8] * 10, *[9] * 20]
    marks = [Mark("system", 20), Mark(f"question {number}", 40), Mark(f"reply {number}", 60)]
    return Entry.of(identity, f"Chat {number}", symbols_of(tokens), marks)


def symbols_in(entry):
    return np.concatenate([span.symbols for span in entry.path])
