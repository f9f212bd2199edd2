"""The sequences that are in the model's memory, and making room among them."""

import math
from collections.abc import Iterator

from cache.cache import Cache
from cache.spans import Identity
from engine.commands import Priority
from engine.native.context import Context
from engine.native.memory import Memory
from engine.sequences.cells import Cells
from engine.sequences.lease import Lease
from engine.sequences.parking import park
from engine.sequences.restore import Snapshot
from engine.sequences.sequence import Sequence


class Residents:
    """A resident is idle unless a lease holds it."""

    def __init__(self, context: Context, memory: Memory, cache: Cache) -> None:
        self.max_sequences = context.placement.sequences
        self.max_cells = math.inf if context.weights.is_recurrent else context.size
        self.cells = Cells(self.max_sequences)
        self.leases: list[Lease] = []  # the oldest first; those that are suspended have no resident
        self._context_tokens = context.size
        self._memory = memory
        self._cache = cache
        self._sequences: list[Sequence] = []  # the least recently used first

    # Asking

    def __iter__(self) -> Iterator[Sequence]:
        return iter(self._sequences.copy())

    def __contains__(self, sequence: Sequence) -> bool:
        return sequence in self._sequences

    @property
    def idle(self) -> list[Sequence]:
        held = {lease.sequence for lease in self.leases}
        return [sequence for sequence in self._sequences if sequence not in held]

    @property
    def free_ids(self) -> set[int]:
        return set(range(self.max_sequences)) - {sequence.id for sequence in self._sequences}

    @property
    def free_cells(self) -> float:
        return self.max_cells - self.cells.used()

    @property
    def ram_bytes(self) -> int:
        """Of checkpoints and snapshots. What forks have in common counts once."""
        sequences = {*self._sequences, *(lease.sequence for lease in self.leases)}
        sizes = {id(state): len(state) for each in sequences for state in each.checkpoints.values()}
        return sum(sizes.values()) + sum(lease.snapshot.own_bytes for lease in self.leases if lease.snapshot)

    def can_suspend(self, sequence: Sequence) -> bool:
        """Whether the RAM above the floor could hold its snapshot."""
        size_bytes = self._memory.span_bytes(len(sequence)) + self._memory.checkpoint_bytes_at(len(sequence))
        return size_bytes <= self._cache.spare_ram_bytes()

    def eviction_order(self, last: Sequence | None = None) -> list[Sequence]:
        """Idle ones, then paused ones, then running ones. `last` goes after the others of its kind."""
        idle = sorted(self.idle, key=lambda sequence: (sequence is last, self._is_worth_keeping(sequence)))
        held = [lease for lease in reversed(self.leases) if lease.sequence in self._sequences]
        held.sort(key=lambda lease: (lease.is_running, -lease.priority, lease.sequence is last))
        return idle + [lease.sequence for lease in held]

    # Coming

    def add(self, id: int, identity: Identity, source: Sequence | None) -> Sequence:
        """A twin of the source, or else an empty one. It takes the source's place if it has its id."""
        sequence = Sequence(id, identity, self._memory, self.cells, self._context_tokens)
        if source:
            if source.id == id:
                self._sequences.remove(source)
            sequence.fork_from(source)
        self._sequences.append(sequence)
        return sequence

    def touch(self, sequence: Sequence) -> None:
        self._sequences.remove(sequence)
        self._sequences.append(sequence)

    # Going

    def make_room(self, cells: int, spared: Sequence) -> None:
        while self.free_cells < cells:
            self.evict(next(sequence for sequence in self.eviction_order() if sequence is not spared))

    def evict(self, sequence: Sequence) -> None:
        self.save(sequence)
        self.remove(sequence)

    def save(self, sequence: Sequence) -> None:
        """Before it goes: an idle one is parked, and a job's is suspended."""
        lease = next((lease for lease in self.leases if lease.sequence is sequence), None)
        if lease:
            lease.is_running = False
        if lease and lease.priority is not Priority.IDLE and len(sequence) and self.can_suspend(sequence):
            lease.snapshot = Snapshot(sequence, lease.target, self._cache)
        else:
            park(sequence, self._cache, self._sequences)

    def remove(self, sequence: Sequence) -> None:
        self._sequences.remove(sequence)
        sequence.close()

    def reset(self) -> None:
        """Empty the model's memory, whatever state it is in. Jobs read their state again as they resume."""
        self._memory.reset()
        for sequence in self._sequences:
            sequence.abandon(frees_cells=True)
        self._sequences.clear()
        for lease in self.leases:
            lease.is_running = False

    def _is_worth_keeping(self, sequence: Sequence) -> bool:
        """Short side requests push out each other, and not the long conversation."""
        return sequence.owner is not None and self._cache.settings.wants(len(sequence))
