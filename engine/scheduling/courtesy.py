"""Leaving the CPU to whoever is waiting for a first token. It matters on machines with few cores."""

from engine.commands import Priority
from engine.native.context import Context
from engine.scheduling.batch import Batch
from engine.scheduling.job import Job

# A program's next request tends to follow at once, and should not find a pass of idle work begun.
GRACE_SECONDS = 0.03


def should_pause_disk_writes(jobs: list[Job]) -> bool:
    """From when a request can begin until its first token is out."""
    unanswered = [job for job in jobs if job.priority is not Priority.IDLE and not job.has_decoded]
    return any(job.is_new or job.is_running for job in unanswered)


def should_leave_a_core(batch: Batch, context: Context) -> bool:
    """While a lone first token is drawn or sent, and while the user looks through chats that must be read."""
    if batch.writings:
        return batch.tokens == 1 and not batch.writings[0].job.has_decoded
    is_browsing = all(each.want.is_ahead and not each.want.logits for each in batch.slices)
    return is_browsing and not context.placement.gpu_layers
