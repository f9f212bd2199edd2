"""Who runs when there is no room for all. The window comes first, and no request starves.

Time is counted in passes through the model, so the rules are the same on every device.
"""

from engine.commands import Priority
from engine.scheduling.job import Job

# After so many passes a job makes way for one that has not begun, which may be a short question.
SHORT_TURN = 32
# After so many it makes way for its equal. A turn is long, since changing places can copy a gibibyte.
TURN = 256
# A program's request that has waited for so many may take a turn even from the window.
PATIENCE = 1024


def waiting_order(job: Job, now: int) -> tuple[bool, bool, Priority, int]:
    """The lowest goes first."""
    is_new_from_window = job.priority is Priority.PERSON and job.lease is None
    return not is_new_from_window, not _is_starving(job, now), job.priority, job.waiting_since


def yielding_order(job: Job) -> tuple[int, int]:
    """Of those that may be paused, the least urgent goes first, and then the one that has run longest."""
    return -job.priority, job.running_since


def outranks(waiter: Job, runner: Job, now: int) -> bool:
    """Whether the runner must be paused, even if its state cannot be kept."""
    if waiter.priority >= runner.priority:
        return False
    return (
        runner.priority is Priority.IDLE or waiter.lease is None or now - runner.running_since >= SHORT_TURN
    )


def has_had_its_turn(waiter: Job, runner: Job, now: int) -> bool:
    if waiter.priority == runner.priority:
        return now - runner.running_since >= (SHORT_TURN if waiter.lease is None else TURN)
    return _is_starving(waiter, now) and now - runner.running_since >= TURN


def _is_starving(job: Job, now: int) -> bool:
    return job.priority is not Priority.IDLE and now - job.waiting_since >= PATIENCE
