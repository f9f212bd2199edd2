"""Finding out, as a model loads, whether spans hold for its kind of memory."""

import numpy as np
from numpy.typing import NDArray

from engine.native.context import Context
from engine.native.memory import Memory, RejectedStateError, SnapshotMemory, SpanMemory

Logits = NDArray[np.float32]

# llama.cpp aborts the process when part of a sequence is copied on these, so they cannot be tried.
_UNCUTTABLE = {"deepseek4", "deepseek41", "glm5-next", "kimi-k31", "qwen4exp"}


def choose_memory(context: Context) -> Memory:
    if context.weights.is_recurrent or context.weights.header.architecture in _UNCUTTABLE:
        return SnapshotMemory(context)
    try:
        memory = SpanMemory(context)
        if _spans_hold(context, memory):
            return memory
    except RejectedStateError:
        pass
    return SnapshotMemory(context)


def restores_faithfully(restored: Logits, expected: Logits, unrelated: Logits) -> bool:
    """Logits round differently, but a restored sequence must be far more like itself than like another."""
    return bool(np.abs(restored - expected).max() <= np.abs(unrelated - expected).max() / 20)


def _spans_hold(context: Context, memory: SpanMemory) -> bool:
    """Put a sequence back over another one."""
    first, second = np.random.default_rng(0).integers(context.weights.vocab.size, size=(2, 6)).tolist()

    def next_logits() -> Logits:
        context.evaluate(first[:1], len(first), logits=True)
        return context.logits()

    context.evaluate(first, 0, logits=False)
    spans, checkpoint = [memory.cut(0, 3), memory.cut(3, 6)], memory.checkpoint()
    expected = next_logits()
    memory.clear()
    context.evaluate(second, 0, logits=False)
    other = next_logits()
    memory.truncate(0)
    for span in spans:
        memory.graft(span)
    if memory.needs_checkpoints:
        memory.load_checkpoint(checkpoint)
    restored = next_logits()
    memory.clear()
    sized = len(spans[1]) == memory.span_bytes(3)
    return sized and restores_faithfully(restored, expected, other)
