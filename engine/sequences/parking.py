"""Putting resident conversations into the cache.

A conversation that is left stays in the model's memory. It is parked when there is time, or at the latest
when its room is needed, so that nobody waits for the copy.
"""

from collections.abc import Iterable

from cache.cache import Cache
from engine.sequences.sequence import Sequence


def park(sequence: Sequence, cache: Cache, residents: Iterable[Sequence]) -> None:
    """The sequences stay as they are, but for the checkpoints that the cache now holds and counts."""
    entry = sequence.entry() if sequence.parks_on_leave else None
    sequence.parks_on_leave = False
    if entry is None:
        return
    if entry.tokens == len(sequence) and entry.path[-1].checkpoint not in cache.ram:
        sequence.take_checkpoint()
    skip = cache.park(entry, sequence)
    if skip:
        return
    positions = cache.ram.ledger.checkpoints_on(entry.path).keys() & sequence.checkpoints.keys()
    parked = {position: sequence.checkpoints[position] for position in positions}
    for resident in residents:  # a fork has the very same states as its source
        own = resident.checkpoints
        resident.drop_checkpoints(position for position in parked if own.get(position) is parked[position])


def parks_freely(sequence: Sequence, cache: Cache) -> bool:
    """Whether it can be left with nothing evicted and nothing lost."""
    entry = sequence.entry() if sequence.parks_on_leave else None
    return entry is None or cache.parks_freely(entry, sequence)


def leave_to_disk(sequence: Sequence, cache: Cache) -> None:
    """If the disk has the conversation, complete it there, so that it needs no park."""
    entry = sequence.entry() if sequence.parks_on_leave else None
    if entry and cache.save_last_turn(entry, sequence):
        sequence.parks_on_leave = False
