"""Reading a prompt into a job's sequence."""

from collections.abc import Iterable

from cache.symbols import Symbols
from engine.scheduling.job import Prefill, Steps
from engine.sequences.lease import Lease
from engine.sequences.pool import SequencePool


def prefill(
    pool: SequencePool,
    lease: Lease,
    symbols: Symbols,
    logits: bool = False,
    draft_stops: Iterable[int] = (),
    is_ahead: bool = False,
) -> Steps[None]:
    """Read the rest of `symbols`, a slice a step, and stop for the checkpoints that are worth it."""
    more = [*draft_stops, lease.fork_stop] if lease.fork_stop else draft_stops
    stops = pool.checkpoints.to_take(lease.sequence, lease.target, len(lease.sequence), more)
    for stop in sorted({*stops, len(symbols)}):
        while len(lease.sequence) < stop:
            yield Prefill(symbols, stop, logits, is_ahead)
        if stop in stops:
            pool.checkpoints.take(lease.sequence, lease.target, is_fork=stop == lease.fork_stop)
