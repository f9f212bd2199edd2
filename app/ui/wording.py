"""Figures and causes, in words."""

from engine.events import Ending, Miss, ReplyStats

_MISSES = {
    Miss.TRIMMED: "the oldest turns were left out to fit the context",
    Miss.EVICTED: "this conversation had been evicted from the cache",
    Miss.SKIPPED: "parking this conversation had been skipped",
    Miss.DAMAGED: "its cached state was missing or damaged",
    Miss.OTHER_MODEL: "it was last read by another model, or with other model settings",
    Miss.EDITED: "the conversation was edited at that message",
    Miss.NO_CHECKPOINT: "this model cannot rewind, and the checkpoint there had been thinned out",
    Miss.REWRITTEN: "the template, or a setting that it uses, now writes that message differently",
    Miss.COLD: "it was not in the cache",
}
ENDINGS = {
    Ending.STOPPED: "Stopped",
    Ending.MAX_TOKENS: "Reached the limit on a reply's length",
    Ending.CONTEXT_FULL: "The context is full",
}


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def short_count(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 10_000 else f"{count / 1000:.0f}k"


def reply_summary(stats: ReplyStats) -> str:
    parts = [
        f"{stats.reused_tokens:,} reused",
        f"{stats.read_tokens:,} read",
        duration(stats.first_token_seconds),
    ]
    if stats.tokens_per_second:
        parts.append(f"{stats.tokens_per_second:,.0f} tok/s")
    return " · ".join(parts)


def reply_details(stats: ReplyStats, missed_excerpt: str) -> str:
    details = (
        f"{stats.model} wrote {stats.written_tokens:,} tokens with seed {stats.seed}. "
        f"The first came after {duration(stats.first_token_seconds)}."
    )
    if stats.miss:
        details += f"\nIt read from “{missed_excerpt}” on, because {_MISSES[stats.miss]}."
    return details
