"""Carrying out the checkpoint policy on the sequences. The decisions are in cache/checkpoints.py."""

from collections.abc import Iterable

from cache.cache import Cache
from cache.checkpoints import CheckpointPolicy, drop_order, recent
from cache.settings import MIB
from cache.spans import Entry
from engine.native.memory import Memory
from engine.sequences.residents import Residents
from engine.sequences.sequence import Sequence


class CheckpointKeeper:
    """A conversation's checkpoints are those of its sequence, and those parked on its path."""

    def __init__(self, memory: Memory, cache: Cache, residents: Residents) -> None:
        self._memory = memory
        self._cache = cache
        self._residents = residents

    def to_take(self, sequence: Sequence, chat: Entry, start: int, more: Iterable[int] = ()) -> set[int]:
        """The policy's stops from `start` on, and any of `more` that have no checkpoint yet."""
        if not self._memory.needs_checkpoints:
            return set()
        held = self._held(sequence, chat)
        extra = {position for position in more if position >= max(1, start) and position not in held}
        return extra | self._policy.to_take(chat, start, held, self._shared(sequence, chat))

    def fork_to_take(self, sequence: Sequence, chat: Entry, matched: int) -> int | None:
        if not self._memory.needs_checkpoints:
            return None
        held = self._held(sequence, chat)
        if matched in held:  # the two part at a checkpoint, as at the end of a pin
            return None
        return self._policy.fork_to_take(chat, matched, held)

    def to_take_in_draft(
        self, sequence: Sequence, ends: list[int], unchanged: int, recent_rate: float
    ) -> set[int]:
        reread_seconds = (unchanged - len(sequence)) / recent_rate if recent_rate else 0
        return self._policy.to_take_in_draft(ends, unchanged, sequence.checkpoints, reread_seconds)

    def take(self, sequence: Sequence, chat: Entry, is_fork: bool) -> None:
        """A chat that is only looked at evicts nothing for its checkpoints, and neither does a draft."""
        if not self._memory.needs_checkpoints:
            return
        sequence.take_checkpoint()
        if is_fork:
            sequence.forks.add(len(sequence))
        is_kept = sequence.parks_on_leave and sequence.owner is not None
        self._thin(sequence, chat, may_evict=is_kept and len(sequence) <= chat.marks[-1].end)

    def thin_all(self) -> None:
        """After the budget has changed."""
        for sequence in self._residents:
            if entry := sequence.entry():
                self._thin(sequence, entry, may_evict=False)

    def thin_draft(self, sequence: Sequence, ends: list[int]) -> None:
        own = sequence.checkpoints.keys() - sequence.forks
        sequence.drop_checkpoints(self._policy.draft_surplus(ends, own))

    def drop_drafts(self, sequence: Sequence, chat: Entry) -> None:
        """Once a draft is sent, only the checkpoints at the ends of messages and at forks are of use."""
        useful = {mark.end for mark in chat.marks} | sequence.forks
        sequence.drop_checkpoints(sequence.checkpoints.keys() - useful)

    def _thin(self, sequence: Sequence, chat: Entry, may_evict: bool) -> None:
        """Keep the conversation within its share of the budget, and then within the room that there is."""
        surplus = self._policy.surplus(chat, self._held(sequence, chat), self._shared(sequence, chat))
        sequence.drop_checkpoints(surplus)
        self._cache.thin(chat, surplus)
        if may_evict:
            wanted = {*recent(chat, sequence.checkpoints), *sequence.forks}
            spare_bytes = sum(
                len(sequence.checkpoints[each]) for each in sequence.checkpoints.keys() - wanted
            )
            self._cache.make_room(chat, self._residents.ram_bytes - spare_bytes)
        taken_bytes = self._residents.ram_bytes
        excess_bytes = taken_bytes - self._cache.room_bytes(taken_bytes)
        for spared in (sequence.forks, set()):
            order = drop_order(chat, list(sequence.checkpoints), spared)
            while excess_bytes > 0 and (position := next(order, None)) is not None:
                excess_bytes -= len(sequence.checkpoints[position])
                sequence.drop_checkpoints([position])

    @property
    def _policy(self) -> CheckpointPolicy:
        return CheckpointPolicy(self._memory.typical_checkpoint_bytes, self._cache.settings.ram_mib * MIB)

    def _held(self, sequence: Sequence, chat: Entry) -> dict[int, int]:
        parked = self._cache.ram.ledger.checkpoints_on(chat.path)
        return parked | {position: len(state) for position, state in sequence.checkpoints.items()}

    def _shared(self, sequence: Sequence, chat: Entry) -> set[int]:
        return self._cache.ram.ledger.shared_ends(chat) | sequence.forks
