"""Finding out, as a model loads, whether spans hold for its kind of memory."""

import numpy as np

from engine.native.context import Context, Logits, Run
from engine.native.memory import Memory, RejectedStateError, SnapshotMemory, SpanMemory

# llama.cpp aborts the process when part of a sequence is copied on these, so they cannot be tried.
UNCUTTABLE = {"deepseek4", "deepseek41", "glm5-next", "kimi-k31", "qwen4exp"}


def choose_memory(context: Context) -> Memory:
    if context.weights.header.architecture in UNCUTTABLE:
        return SnapshotMemory(context, can_copy=False)
    if context.weights.is_recurrent:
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
        rows = context.decode([Run(0, len(first), first[:1], outputs=1)])
        return rows[0][0].copy()

    context.decode([Run(0, 0, first)])
    spans = [memory.cut(0, 0, 3), memory.cut(0, 3, 6)]
    checkpoint = memory.checkpoint(0)
    expected = next_logits()
    memory.reset()
    context.decode([Run(0, 0, second)])
    other = next_logits()
    memory.strip(0, 0)
    for span in spans:
        memory.graft(0, span)
    if memory.needs_checkpoints:
        memory.load_checkpoint(0, checkpoint)
    restored = next_logits()
    memory.reset()
    is_sized_right = len(spans[1]) == memory.span_bytes(3)
    return is_sized_right and restores_faithfully(restored, expected, other)
