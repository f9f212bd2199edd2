"""Carrying out the checkpoint policy on the live sequence. The decisions are in cache/checkpoints.py."""

from collections.abc import Iterable, Sequence

from cache.cache import Cache
from cache.checkpoints import CheckpointPolicy, drop_order, recent
from cache.settings import MIB
from cache.spans import Entry
from engine.sequences.live import Live


class CheckpointKeeper:
    """A conversation's checkpoints are those of the live sequence, and those parked on its path."""

    def __init__(self, live: Live, cache: Cache) -> None:
        self._live = live
        self._cache = cache

    def to_take(self, chat: Entry, start: int, more: Iterable[int] = ()) -> set[int]:
        """The policy's stops from `start` on, and any of `more` that have no checkpoint yet."""
        if not self._live.memory.needs_checkpoints:
            return set()
        held = self._held(chat)
        extra = {position for position in more if position >= max(1, start) and position not in held}
        return extra | self._policy.to_take(chat, start, held, self._shared(chat))

    def fork_to_take(self, chat: Entry, matched: int) -> int | None:
        if not self._live.memory.needs_checkpoints:
            return None
        held = self._held(chat)
        if matched in held:  # the two part at a checkpoint, as at the end of a pin
            return None
        return self._policy.fork_to_take(chat, matched, held)

    def to_take_in_draft(self, ends: Sequence[int], unchanged: int, recent_rate: float) -> set[int]:
        reread_seconds = (unchanged - len(self._live)) / recent_rate if recent_rate else 0
        return self._policy.to_take_in_draft(ends, unchanged, self._live.checkpoints, reread_seconds)

    def take(self, chat: Entry, is_fork: bool, may_evict: bool) -> None:
        self._live.take_checkpoint()
        if is_fork:
            self._live.forks.add(len(self._live))
        self.thin(chat, may_evict)

    def thin(self, chat: Entry, may_evict: bool) -> None:
        """Keep the conversation within its share of the budget, and then within the room that there is."""
        live = self._live
        surplus = self._policy.surplus(chat, self._held(chat), self._shared(chat))
        live.drop_checkpoints(surplus)
        self._cache.thin(chat, surplus)
        if may_evict:
            wanted = {*recent(chat, live.checkpoints), *live.forks}
            self._cache.make_room(chat, sum(len(live.checkpoints[position]) for position in wanted))
        excess_bytes = live.checkpoint_bytes - self._cache.room_bytes(live.checkpoint_bytes)
        for spared in (live.forks, set()):
            order = drop_order(chat, list(live.checkpoints), spared)
            while excess_bytes > 0 and (position := next(order, None)) is not None:
                excess_bytes -= len(live.checkpoints[position])
                live.drop_checkpoints([position])

    def thin_draft(self, ends: Sequence[int]) -> None:
        own = self._live.checkpoints.keys() - self._live.forks
        self._live.drop_checkpoints(self._policy.draft_surplus(ends, own))

    def drop_drafts(self, chat: Entry) -> None:
        """Once a draft is sent, only the checkpoints at the ends of messages and at forks are of use."""
        useful = {mark.end for mark in chat.marks} | self._live.forks
        self._live.drop_checkpoints(self._live.checkpoints.keys() - useful)

    @property
    def _policy(self) -> CheckpointPolicy:
        return CheckpointPolicy(
            self._live.memory.typical_checkpoint_bytes, self._cache.settings.ram_mib * MIB
        )

    def _held(self, chat: Entry) -> dict[int, int]:
        parked = self._cache.ram.ledger.checkpoints_on(chat.path)
        return parked | {position: len(state) for position, state in self._live.checkpoints.items()}

    def _shared(self, chat: Entry) -> set[int]:
        return self._cache.ram.ledger.shared_ends(chat) | self._live.forks
