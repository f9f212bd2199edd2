"""A benchmark's figures as text for a bug report. It holds no path, and nothing of any chat."""

from app import diagnosis
from cache.report import Place, size_text
from engine.events import Benched, Hardware, Revisit

_SOURCES = {Place.RAM: "from RAM", Place.DISK: "from disk"}


def bench_report(result: Benched, hardware: Hardware) -> str:
    model = result.model
    used = model.footprint
    tokens = result.text_tokens
    state = f"{model.token_bytes / 1024:,.1f} KiB a token"
    if model.checkpoint_bytes:
        state += f", and {size_text(model.checkpoint_bytes)} a checkpoint"
    rereading_seconds = result.reading_seconds + result.live_seconds
    lines = [
        diagnosis.report(hardware, model),
        "",
        f"Model: {model.name}",
        f"Plan: {model.plan}",
        f"Memory: {size_text(used.gpu_bytes)} on the card, {size_text(used.ram_bytes)} of RAM",
        f"State: {state}",
        "",
        f"Reading: {tokens / result.reading_seconds:,.1f} tokens a second, over {tokens:,}",
        f"Writing: {result.writing_rate:,.1f} tokens a second, after those",
        f"Writing text that recurs: {_speculation_text(result)}",
        "",
        f"The first token on coming back to those {tokens:,}, with {result.question_tokens} new ones:",
        f"  read again  {rereading_seconds:9.3f} s",
        f"  still live  {result.live_seconds:9.3f} s",
        *(_revisit_line(revisit, rereading_seconds) for revisit in result.revisits),
        "",
        "The files were just written, so the system may still have had them in RAM.",
        f"Without the text before them, the new tokens' logits differ by {result.unrelated_difference:.2g}.",
    ]
    return "\n".join(lines)


def _speculation_text(result: Benched) -> str:
    gain = result.speculation
    if gain is None:
        return "no faster, since this model cannot speculate"
    speedup = gain.writing_rate / result.writing_rate
    return (
        f"{gain.writing_rate:,.1f} tokens a second, {speedup:.1f} times as fast, "
        f"{gain.tokens_per_pass:.1f} tokens a pass"
    )


def _revisit_line(revisit: Revisit, rereading_seconds: float) -> str:
    start = f"  {_SOURCES[revisit.place]:<10}  {revisit.seconds:9.3f} s"
    if not revisit.is_restored:
        return f"{start}, not restored: there was no room to keep it, or it came back damaged"
    if revisit.logit_difference == 0:
        verdict = "logits identical"
    else:
        verdict = (
            f"logits {'match' if revisit.matches else 'DO NOT MATCH'}: {revisit.logit_difference:.2g} apart"
        )
    return f"{start}, {rereading_seconds / revisit.seconds:,.0f} times faster, {verdict}"
