"""Loading saved states into a sequence: a prefix that the cache has, or a reply that was suspended."""

from collections.abc import Callable
from itertools import dropwhile

import numpy as np

from cache.cache import Cache
from cache.spans import Entry, Span, State
from cache.symbols import Symbols
from engine.native.memory import RejectedStateError
from engine.sequences.sequence import Sequence

MakeRoom = Callable[[int], None]  # frees so many cells


class Restore:
    """It is made before anything is parked, since a park may evict the states that it needs."""

    def __init__(self, cache: Cache, target: Entry, symbols: Symbols, by_checkpoint: bool) -> None:
        self._cache = cache
        self._target = target
        self.match = cache.match_prefix(target.identity, symbols, by_checkpoint)
        spans = self.match.spans
        keys = [span.body for span in spans] + [span.checkpoint for span in spans[-1:]]
        self._in_hand = {key: cache.ram.shelf.get(key) for key in keys if key not in cache.disk}
        self._key = ""  # of the state that was fetched last
        self._is_from_disk = False

    def beats(self, position: int) -> bool:
        return self.match.beats(position)

    def into(self, sequence: Sequence, make_room: MakeRoom) -> bool:
        """After a failure the sequence is empty, and the cache has dropped the damaged state."""
        spans = self.match.spans
        length = self.match.usable_tokens
        try:
            loaded_tokens = _graft_missing(sequence, spans, length, self._fetch, make_room)
            if sequence.memory.needs_checkpoints:
                self._load_checkpoint(sequence, spans[-1].checkpoint)
        except RejectedStateError:
            self._cache.discard(self._key)
            self._cache.journal.damaged(self._target)
            sequence.rewind(0)
            return False
        if loaded_tokens:
            self._cache.journal.restored(self._target, loaded_tokens, self._is_from_disk)
        return True

    def _load_checkpoint(self, sequence: Sequence, key: str) -> None:
        checkpoint = self._fetch(key)
        sequence.load_checkpoint(checkpoint)
        if key not in self._cache.ram:  # or each pause in typing would read its file again
            sequence.checkpoints[len(sequence)] = checkpoint

    def _fetch(self, key: str) -> State:
        self._key = key
        if (state := self._in_hand.get(key)) is not None:
            return state
        self._is_from_disk |= key not in self._cache.ram
        if (state := self._cache.fetch(key)) is None:
            raise RejectedStateError
        return state


class Snapshot:
    """All of a sequence, copied out in mid-reply. It takes no slot, and the cache cannot evict it."""

    def __init__(self, sequence: Sequence, target: Entry, cache: Cache) -> None:
        self._path = Entry.of(target.identity, "", sequence.symbols, target.marks).path
        self._length = len(sequence)
        self.span_bytes = sequence.span_bytes
        self.checkpoints = dict(sequence.checkpoints)
        self.own_bytes = 0  # beyond what the RAM tier and the sequence's checkpoints hold anyway
        self._bodies: dict[str, State] = {}
        for span in self._path:
            body = cache.ram.shelf.get(span.body) if span.body in cache.ram else None
            if body is None:
                body = sequence.cut(span.start, span.end)
                self.own_bytes += len(body)
            self._bodies[span.body] = body
        if sequence.memory.needs_checkpoints and self._length not in self.checkpoints:
            self.checkpoints[self._length] = sequence.memory.checkpoint(sequence.id)
            self.own_bytes += len(self.checkpoints[self._length])

    def cut(self, start: int, end: int) -> State:
        """With this the cache can park a snapshot as it parks a sequence."""
        return next(self._bodies[span.body] for span in self._path if (span.start, span.end) == (start, end))

    def beats(self, position: int) -> bool:
        return self._length > position

    def into(self, sequence: Sequence, make_room: MakeRoom) -> bool:
        _graft_missing(sequence, self._path, self._length, self._bodies.__getitem__, make_room)
        if sequence.memory.needs_checkpoints:
            sequence.load_checkpoint(self.checkpoints[self._length])
        return True


def _graft_missing(
    sequence: Sequence,
    path: tuple[Span, ...],
    length: int,
    fetch: Callable[[str], State],
    make_room: MakeRoom,
) -> int:
    """Keep what the sequence shares with the path, and load the rest up to `length`. Returns how much."""
    shared = sequence.shared_with(np.concatenate([span.symbols for span in path]))
    missing = list(dropwhile(lambda span: span.end <= shared, path))
    kept = missing[0].start if missing else length
    sequence.strip(kept)
    make_room(length - kept)
    for span in missing:
        sequence.graft(span, fetch(span.body))
    sequence.strip(length)
    return length - kept
