"""Figures and causes, in words."""

from enum import StrEnum
from typing import TYPE_CHECKING

from app.store.values import Ending, Miss, StatsRecord
from cache.report import size_text
from cache.settings import MIB, total_ram_mib
from engine.events import CARD_MARGIN_BYTES, Fit, Hardware

if TYPE_CHECKING:
    from engine.sources.discovery import LocalModel

_MISSES: dict[Miss, str] = {
    "trimmed": "the oldest turns were left out to fit the context",
    "evicted": "this conversation had been evicted from the cache",
    "skipped": "parking this conversation had been skipped",
    "damaged": "its cached state was missing or damaged",
    "other_model": "it was last read by another model, or with other settings or adapters",
    "edited": "the conversation was edited at that message",
    "no_checkpoint": "this model cannot rewind, and the checkpoint there had been thinned out",
    "rewritten": "the template, or a setting that it uses, now writes that message differently",
    "cold": "it was not in the cache",
}
ENDINGS: dict[Ending, str] = {
    "stopped": "Stopped",
    "max_tokens": "Reached the limit on a reply's length",
    "context_full": "The context is full",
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


def reply_summary(stats: StatsRecord) -> str:
    parts = [
        f"{stats.reused_tokens:,} reused",
        f"{stats.read_tokens:,} read",
        duration(stats.first_token_seconds),
    ]
    if not stats.reuse_is_known:
        parts[:2] = ["reuse not reported"]
    if stats.ahead_tokens:
        parts.insert(1, f"{stats.ahead_tokens:,} read ahead")
    if stats.tokens_per_second:
        parts.append(reply_speed(stats))
    return " · ".join(parts)


def reply_speed(stats: StatsRecord) -> str:
    return f"{stats.tokens_per_second:,.0f} tok/s"


def reply_in_brief(stats: StatsRecord, names_model: bool, is_short: bool) -> str:
    """The quiet line under a reply. Where there is little room, it leaves the cache out."""
    prompt_tokens = stats.reused_tokens + stats.ahead_tokens + stats.read_tokens
    parts = [_short_name(stats.model)] if names_model and stats.model else []
    if stats.tokens_per_second:
        parts.append(reply_speed(stats))
    if stats.reused_tokens and not is_short:
        parts.append(f"{100 * stats.reused_tokens // prompt_tokens}% reused")
    return " · ".join(parts) or "Details"


def _short_name(name: str) -> str:
    """A model's name ends with its quantization, which may be all that tells it from another."""
    return name if len(name) <= 30 else f"{name[:20]}…{name[-9:]}"


def reply_details(stats: StatsRecord, missed_excerpt: str) -> str:
    seed = f" with seed {stats.seed}" if stats.seed >= 0 else ""
    details = (
        f"{stats.model} wrote {stats.written_tokens:,} tokens{seed}. "
        f"The first came after {duration(stats.first_token_seconds)}."
    )
    if stats.proposed_tokens:
        details += (
            f"\nSpeculation proposed {stats.proposed_tokens:,} tokens, "
            f"and the model accepted {stats.accepted_tokens:,}."
        )
    if stats.miss:
        details += f"\nIt read from “{missed_excerpt}” on, because {_MISSES[stats.miss]}."
    return details


def model_facts(model: "LocalModel") -> str:
    context = f"{short_count(model.context_tokens)} context"
    vision = "vision" if model.projector else ""
    return " · ".join(
        filter(None, (size_text(model.bytes), model.quantization, context, vision, model.source))
    )


class RoughFit(StrEnum):
    CARD = "fits the card"
    PARTLY = "partly on the card"
    RAM = "fits in RAM"
    TOO_LARGE = "too large"


def fit_in_short(file_bytes: int, hardware: Hardware | None) -> RoughFit:
    """A first guess from the file's size. The plan for a model gives the figures."""
    needed = file_bytes + CARD_MARGIN_BYTES + 1024 * MIB
    card = hardware.gpu_bytes if hardware else 0
    if needed <= card:
        return RoughFit.CARD
    if needed > card + total_ram_mib() * MIB:
        return RoughFit.TOO_LARGE
    return RoughFit.PARTLY if card else RoughFit.RAM


def plan_in_words(fit: Fit) -> str:
    where = fit.placement.describe(fit.layers)
    needs = fit.footprint
    text = f"{where[0].upper()}{where[1:]}.\n"
    for number, (size, room) in enumerate(zip(needs.card_bytes, fit.room_bytes, strict=True), 1):
        card = f"card {number}" if len(fit.room_bytes) > 1 else "the card"
        if size:
            text += f"{size_text(size)} of the {size_text(room)} that {card} can spare, and "
    text += f"{size_text(needs.ram_bytes)} of RAM."
    if not fit.fits_the_cards or needs.ram_bytes > total_ram_mib() * MIB:
        text += "\nThis does not fit. It may fail to load, or run very slowly."
    return text
