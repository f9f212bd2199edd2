"""Giving each job a sequence that has as much of its prompt as can be had without reading."""

import time
from collections.abc import Generator, Set
from functools import partial

import numpy as np

from cache.cache import Cache
from cache.spans import SPAN_TOKENS, Entry, Identity
from cache.symbols import Symbols
from engine.commands import Priority
from engine.native.context import Context
from engine.native.memory import Memory
from engine.sequences import parking
from engine.sequences.keeper import CheckpointKeeper
from engine.sequences.lease import Claim, Lease
from engine.sequences.residents import Residents
from engine.sequences.restore import Restore, Snapshot
from engine.sequences.sequence import Sequence

# A restore needs this many spare cells, and a job that is let in should not run out of them at once.
_HEADROOM_CELLS = SPAN_TOKENS


class SequencePool:
    """Only the scheduler acquires, resumes and releases. Jobs may ask, and may rewind what they hold."""

    def __init__(self, context: Context, memory: Memory, cache: Cache) -> None:
        self.cache = cache
        self.memory = memory
        self.residents = Residents(context, memory, cache)
        self.checkpoints = CheckpointKeeper(memory, cache, self.residents)
        self.is_disk_cleared = False  # and no reply has begun since, so what is parked stays off the disk

    # Asking

    @property
    def owners(self) -> list[Entry]:
        return [sequence.owner for sequence in self.residents if sequence.owner]

    def in_mode(self, identity: Identity) -> list[Sequence]:
        """The residents that were read with these adapters, the most recently used first."""
        return [sequence for sequence in self.residents if sequence.identity == identity][::-1]

    def continued_by(self, target: Entry) -> Sequence | None:
        """The idle resident that holds this conversation as it was earlier."""
        earlier = [each for each in self.residents.idle if each.owner and target.continues(each.owner)]
        return max(earlier, key=len, default=None)

    def reusable_tokens(self, identity: Identity, symbols: Symbols) -> int:
        resident = max((each.resume_point(symbols)[0] for each in self.in_mode(identity)), default=0)
        match = self.cache.match_prefix(identity, symbols, self.memory.needs_checkpoints)
        return match.usable_tokens if match.beats(resident) else resident

    def fits(self, identity: Identity, symbols: Symbols, beside: list[Lease]) -> bool:
        """Whether a job could run with these, once every other sequence has made room."""
        if not beside:
            return True
        if len(beside) >= self.residents.max_sequences or beside[0].sequence.identity != identity:
            return False
        used = self.residents.cells.used([lease.sequence.id for lease in beside])
        promised = sum(len(lease.symbols) - len(lease.sequence) for lease in beside)
        shared = max(lease.sequence.shared_with(symbols) for lease in beside) * self.memory.shares_cells
        return used + promised + len(symbols) - shared + _HEADROOM_CELLS <= self.residents.max_cells

    # Holding

    def acquire(self, claim: Claim, priority: Priority) -> Lease:
        began = time.perf_counter()
        target = claim.target
        if claim.parks_on_leave:
            self.cache.touch(target)
        symbols = self._reusable_part(claim)
        restore = self._plan_restore(target, symbols)
        earlier = self.continued_by(target)
        shared = {sequence: sequence.shared_with(symbols) for sequence in self.in_mode(target.identity)}
        with_others = [
            shared[each] for each in self.residents.idle if each in shared and _is_other(each, earlier)
        ]
        source = self._best_source(target.identity, symbols, restore, earlier)
        sequence = self._add(target.identity, symbols, source, earlier)
        lease = Lease(claim, priority, sequence)
        lease.matched_tokens = max([restore.match.matched_tokens, *shared.values()])
        lease.is_fork = source is not None and source in self.residents
        is_follower = lease.is_fork and source not in self.residents.idle
        self._load(lease, symbols, restore)
        if not is_follower:
            self._plan_fork_stop(lease, max([restore.match.matched_tokens, *with_others]))
        sequence.unshare_window()
        if sequence.checkpoints:  # those that the cache has would count twice
            sequence.drop_checkpoints(self.cache.ram.ledger.checkpoints_on(target.path))
        if source:
            source.clear_ahead(len(sequence))  # they are the new sequence's to count
        sequence.owner = target if target.marks and not target.pinned else None
        sequence.parks_on_leave = claim.parks_on_leave
        sequence.is_off_disk = self.is_disk_cleared or bool(earlier and earlier.is_off_disk)
        self.residents.leases.append(lease)
        lease.seconds = time.perf_counter() - began
        return lease

    def resume(self, lease: Lease) -> None:
        """If its state was lost, the job gets what the cache has, and must read the rest again."""
        old = lease.sequence
        if old not in self.residents:
            symbols = old.symbols if lease.snapshot else old.symbols[:-1]
            saved = lease.snapshot or self._plan_restore(lease.target, symbols)
            source = self._best_source(old.identity, symbols, saved, earlier=None)
            lease.sequence = self._add(old.identity, symbols, source, earlier=None)
            lease.snapshot = None
            self._load(lease, symbols, saved)
            lease.sequence.unshare_window()
            lease.sequence.succeed(old)
        lease.is_running = True

    def rewind(self, lease: Lease, length: int) -> None:
        """To this length, or to the nearest place before it that a state allows."""
        symbols = lease.sequence.symbols[:length].copy()
        self._load(lease, symbols, self._plan_restore(lease.target, symbols))

    def release(self, lease: Lease) -> None:
        self.residents.leases.remove(lease)
        sequence = lease.sequence
        if sequence in self.residents:
            self.residents.touch(sequence)
        elif lease.snapshot and sequence.parks_on_leave and (entry := sequence.entry()):
            self.cache.park(entry, lease.snapshot)

    # Upkeep

    def tidy(self, spared: int) -> Generator[None, None, None]:
        """Park what has been left, a conversation a step. So many that were used last may wait."""
        unparked = [sequence for sequence in self.residents if sequence.parks_on_leave]
        in_use = {*unparked[-spared:], *list(self.residents)[-spared:]}
        for sequence in self.residents.idle:
            if sequence not in in_use and sequence in self.residents.idle:
                was_unparked = sequence.parks_on_leave
                parking.park(sequence, self.cache, self.residents)
                sequence.drop_checkpoints(sequence.checkpoints)
                if was_unparked:
                    yield

    def park_all(self) -> None:
        for sequence in self.residents:
            parking.park(sequence, self.cache, self.residents)

    def keep_off_disk(self) -> None:
        self.is_disk_cleared = True
        for sequence in (*self.residents, *(lease.sequence for lease in self.residents.leases)):
            sequence.is_off_disk = True

    def forget(self, ids: Set[str]) -> None:
        """Take each idle resident back to before these messages. Jobs that rest on them must have ended."""
        for sequence in self.residents.idle:
            entry = sequence.entry() if sequence in self.residents else None
            if entry is None or entry.ids.isdisjoint(ids):
                continue
            rest = entry.before(ids)
            self._step_back(sequence, sequence.symbols[: rest.tokens])
            sequence.owner = rest if len(sequence) else None

    # Finding and loading

    def _reusable_part(self, claim: Claim) -> Symbols:
        at_hand = any(
            sequence.logits is not None and np.array_equal(sequence.symbols, claim.symbols)
            for sequence in self.in_mode(claim.target.identity)
        )
        return claim.symbols[:-1] if claim.logits and not at_hand else claim.symbols

    def _plan_restore(self, target: Entry, symbols: Symbols) -> Restore:
        return Restore(self.cache, target, symbols, self.memory.needs_checkpoints)

    def _best_source(
        self, identity: Identity, symbols: Symbols, saved: Restore | Snapshot, earlier: Sequence | None
    ) -> Sequence | None:
        """The resident that leaves the least to read, or to load if the saved state goes further."""
        usable = {sequence: sequence.resume_point(symbols)[0] for sequence in self.in_mode(identity)}
        if saved.beats(max(usable.values(), default=0)):
            usable = {sequence: sequence.shared_with(symbols) for sequence in usable}

        def merit(sequence: Sequence) -> tuple[int, bool, bool]:
            has_logits = sequence.logits is not None and len(sequence) == len(symbols)
            return usable[sequence], has_logits, sequence is earlier

        return max(filter(usable.__getitem__, usable), key=merit, default=None)

    def _add(
        self, identity: Identity, symbols: Symbols, source: Sequence | None, earlier: Sequence | None
    ) -> Sequence:
        """A twin of the source. It replaces the chat's earlier state, or a draft that it goes on from."""
        residents = self.residents
        checkpoints = dict(source.checkpoints) if source else {}  # a park drops them, and may thin them
        replaced = earlier
        is_unowned = source is not None and source.owner is None and source in residents.idle
        if not replaced and source and is_unowned and 2 * source.shared_with(symbols) >= len(source):
            replaced = source
        if not replaced and not residents.free_ids:
            replaced = residents.eviction_order(last=source)[0]
            residents.save(replaced)
        id = replaced.id if replaced else min(residents.free_ids)
        if replaced and replaced is not source:
            residents.remove(replaced)
        sequence = residents.add(id, identity, source)
        sequence.checkpoints |= checkpoints
        return sequence

    def _load(self, lease: Lease, symbols: Symbols, saved: Restore | Snapshot) -> None:
        """Bring the sequence as far into `symbols` as its own state or the saved one allows."""
        sequence = lease.sequence
        while saved.beats(sequence.resume_point(symbols)[0]):
            if saved.into(sequence, partial(self.residents.make_room, spared=sequence)):
                return
            saved = self._plan_restore(lease.target, symbols)
        self._step_back(sequence, symbols)

    def _step_back(self, sequence: Sequence, symbols: Symbols) -> None:
        position, checkpoint = sequence.resume_point(symbols)
        if checkpoint is None:
            sequence.rewind(position)
        else:
            sequence.strip(position)
        self.residents.make_room(0, spared=sequence)  # a fork that cannot share cells has taken its own
        if checkpoint is not None:
            sequence.load_checkpoint(checkpoint)

    def _plan_fork_stop(self, lease: Lease, shared_with_others: int) -> None:
        """A sliding window can resume past the fork for as long as it is resident, so it steps back to it."""
        sequence = lease.sequence
        stop = self.checkpoints.fork_to_take(sequence, lease.target, shared_with_others)
        if stop and stop < len(sequence) and sequence.can_rewind(stop):
            sequence.rewind(stop)
        lease.fork_stop = stop


def _is_other(sequence: Sequence, earlier: Sequence | None) -> bool:
    return sequence.owner is not None and sequence is not earlier
