"""Loading a route through the cache into the live sequence."""

from itertools import dropwhile

import numpy as np

from cache.cache import Cache
from cache.prefix_match import PrefixMatch
from cache.spans import Entry, State
from cache.symbols import shared_length
from engine.native.memory import RejectedStateError
from engine.sequences.live import Live


class Restore:
    """Made before the live conversation is parked, since that may evict the states it needs."""

    def __init__(self, cache: Cache, match_prefix: PrefixMatch) -> None:
        self._cache, self.match_prefix = cache, match_prefix
        keys = [span.body for span in match_prefix.spans] + [
            span.checkpoint for span in match_prefix.spans[-1:]
        ]
        self._in_hand = {key: cache.ram.shelf.get(key) for key in keys if key not in cache.disk}
        self._key = ""
        self._from_disk = False

    def into(self, live: Live, target: Entry) -> bool:
        """Keep what live shares with the route and load the rest. After a failure nothing is live."""
        match_prefix = self.match_prefix
        shared = shared_length(live.symbols, np.concatenate([span.symbols for span in match_prefix.spans]))
        missing = list(dropwhile(lambda span: span.end <= shared, match_prefix.spans))
        try:
            live.rewind(missing[0].start if missing else match_prefix.usable_tokens)
            for span in missing:
                live.graft(span, self._fetch(span.body))
            checkpoint = (
                self._fetch(match_prefix.spans[-1].checkpoint) if live.memory.needs_checkpoints else None
            )
            live.rewind(match_prefix.usable_tokens, checkpoint)
        except RejectedStateError:
            self._cache.discard(self._key)
            self._cache.journal.damaged(target)
            live.rewind(0)
            return False
        if checkpoint is not None and match_prefix.spans[-1].checkpoint not in self._cache.ram:
            live.checkpoints[match_prefix.usable_tokens] = (
                checkpoint  # or each pause in typing would read its file again
            )
        if missing:
            self._cache.journal.restored(
                target, match_prefix.usable_tokens - missing[0].start, self._from_disk
            )
        return True

    def _fetch(self, key: str) -> State:
        self._key = key
        if (state := self._in_hand.get(key)) is not None:
            return state
        self._from_disk |= key not in self._cache.ram
        if (state := self._cache.fetch(key)) is None:
            raise RejectedStateError
        return state
