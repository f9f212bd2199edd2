"""Letting waiting jobs run: giving them a sequence, and pausing others for them where that is fair."""

from cache.prefix_match import WORTH_RESTORING
from cache.spans import Identity
from cache.symbols import Symbols, shared_length
from engine.scheduling import turns
from engine.scheduling.job import Job, Prefill
from engine.sequences.lease import Claim
from engine.sequences.pool import SequencePool


def leader_of(waiter: Job, running: list[Job]) -> tuple[Job, int] | None:
    """The job that is reading a prefix of this one's prompt, and how long that prefix is.

    The waiter then follows: it forks off when the leader gets there, so that the prefix is read once.
    """
    claim = waiter.want
    if not isinstance(claim, Claim):
        return None
    for job in running:
        lease = job.held
        if not isinstance(job.want, Prefill) or lease.target.identity != claim.target.identity:
            continue
        shared = shared_length(job.want.symbols, claim.symbols)
        is_whole = shared == len(claim.symbols) == len(job.want.symbols)
        if not is_whole:  # the follower then reads its last token itself, for the logits
            shared = min(shared, len(claim.symbols) - 1)
        if shared - len(lease.sequence) >= (1 if is_whole else WORTH_RESTORING):
            return job, shared
    return None


def jobs_to_pause(waiter: Job, running: list[Job], pool: SequencePool, now: int) -> list[Job] | None:
    """The fewest that must make way for the waiter. None if it has to go on waiting."""
    candidates = [job for job in running if _may_pause(waiter, job, pool, now)]
    candidates.sort(key=turns.yielding_order)
    identity, symbols = _needs(waiter)
    for count in range(len(candidates) + 1):
        paused = candidates[:count]
        if pool.fits(identity, symbols, beside=[job.held for job in running if job not in paused]):
            return paused
    return None


def _may_pause(waiter: Job, runner: Job, pool: SequencePool, now: int) -> bool:
    """Taking turns must cost no reading, so it stops when RAM has no room for a snapshot."""
    if turns.outranks(waiter, runner, now):
        return True
    return turns.has_had_its_turn(waiter, runner, now) and pool.residents.can_suspend(runner.held.sequence)


def _needs(waiter: Job) -> tuple[Identity, Symbols]:
    if isinstance(waiter.want, Claim):
        return waiter.want.target.identity, waiter.want.symbols
    return waiter.held.target.identity, waiter.held.symbols
