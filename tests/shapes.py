"""The dimensions of test models, and the tensors that a model of each family has."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

WINDOW = 128


@dataclass(frozen=True)
class Shape:
    layers: int = 4
    width: int = 64
    ffn: int = 64
    heads: int = 2
    kv_heads: int = 1
    head: int = 64
    window: int = WINDOW
    full_attention_every: int = 2  # in a window or hybrid model
    state: tuple[int, int, int] | None = None  # a hybrid's key heads, value heads and their size
    experts: int = 0
    experts_used: int = 2
    vocabulary: int = 0  # filled up to so many tokens
    dtype: type | None = np.float32  # None: quantized as Q4_K_M

    @property
    def state_heads(self):
        return self.state or (self.heads, self.heads, self.head)


TINY = Shape()

_QWEN = {"head": 256, "full_attention_every": 4, "vocabulary": 248_320, "dtype": None}
REAL_SHAPES = {
    "qwen-9b": ("hybrid", Shape(32, 4096, 12288, 16, 4, state=(16, 32, 128), **_QWEN)),
    "qwen-27b": ("hybrid", Shape(64, 5120, 17408, 24, 4, state=(16, 48, 128), **_QWEN)),
    "qwen-35b-a3b": (
        "hybrid",
        Shape(40, 2048, 512, 16, 2, state=(16, 32, 128), experts=256, experts_used=8, **_QWEN),
    ),
    # Gemma 3's layers, which give it the 320 MiB checkpoints of Gemma 4 12B.
    "gemma-12b": (
        "window",
        Shape(48, 3840, 15360, 16, 8, 256, 1024, full_attention_every=6, vocabulary=262_208, dtype=None),
    ),
}


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    constant: float | None = None  # None: random


def tensors_of(family, shape, vocabulary):
    yield Tensor("token_embd.weight", (vocabulary, shape.width))
    yield Tensor("output.weight", (vocabulary, shape.width))
    yield Tensor("output_norm.weight", (shape.width,), 1)
    for layer in range(shape.layers):
        for tensor in _layer(family, shape, layer):
            yield tensor._replace(name=f"blk.{layer}.{tensor.name}")


def _layer(family, shape, index):
    yield Tensor("attn_norm.weight", (shape.width,), 1)
    if family == "recurrent":
        yield from _mamba(shape)
        return
    if family == "hybrid" and (index + 1) % shape.full_attention_every:
        yield from _delta_net(shape)
    else:
        yield from _attention(family, shape)
    norms = {
        "attention": ["ffn"],
        "window": ["ffn", "post_attention", "post_ffw"],
        "hybrid": ["post_attention"],
    }
    for norm in norms[family]:
        yield Tensor(f"{norm}_norm.weight", (shape.width,), 1)
    if not shape.experts:
        yield from _feed_forward(shape, "")
        return
    yield from _feed_forward(shape, "_exps", shape.experts)
    yield Tensor("ffn_gate_inp.weight", (shape.experts, shape.width))
    if family == "hybrid":
        yield from _feed_forward(shape, "_shexp")
        yield Tensor("ffn_gate_inp_shexp.weight", (shape.width,))


def _attention(family, shape):
    inner = shape.heads * shape.head
    yield Tensor("attn_q.weight", (inner * (2 if family == "hybrid" else 1), shape.width))
    yield Tensor("attn_k.weight", (shape.kv_heads * shape.head, shape.width))
    yield Tensor("attn_v.weight", (shape.kv_heads * shape.head, shape.width))
    yield Tensor("attn_output.weight", (shape.width, inner))
    if family != "attention":
        yield Tensor("attn_q_norm.weight", (shape.head,), 1)
        yield Tensor("attn_k_norm.weight", (shape.head,), 1)


def _delta_net(shape):
    key_heads, value_heads, size = shape.state_heads
    values = value_heads * size
    mixed = 2 * key_heads * size + values
    yield Tensor("attn_qkv.weight", (mixed, shape.width))
    yield Tensor("attn_gate.weight", (values, shape.width))
    yield Tensor("ssm_conv1d.weight", (mixed, 4))
    yield Tensor("ssm_beta.weight", (value_heads, shape.width))
    yield Tensor("ssm_alpha.weight", (value_heads, shape.width))
    yield Tensor("ssm_out.weight", (shape.width, values))
    yield Tensor("ssm_norm.weight", (size,), 1)
    yield Tensor("ssm_dt.bias", (value_heads,), 0)
    yield Tensor("ssm_a", (value_heads,), -0.01)


def _mamba(shape):
    inner = 2 * shape.width
    yield Tensor("ssm_in.weight", (2 * inner, shape.width))
    yield Tensor("ssm_conv1d.weight", (inner, 4))
    yield Tensor("ssm_x.weight", (4 + shape.head // 2, inner))
    yield Tensor("ssm_dt.weight", (inner, 4))
    yield Tensor("ssm_out.weight", (shape.width, inner))
    yield Tensor("ssm_conv1d.bias", (inner,), 0)
    yield Tensor("ssm_dt.bias", (inner,), 0)
    yield Tensor("ssm_a", (inner, shape.head // 4), -0.005)
    yield Tensor("ssm_d", (inner,), 1)


def _feed_forward(shape, suffix, *stack):
    yield Tensor(f"ffn_gate{suffix}.weight", (*stack, shape.ffn, shape.width))
    yield Tensor(f"ffn_up{suffix}.weight", (*stack, shape.ffn, shape.width))
    yield Tensor(f"ffn_down{suffix}.weight", (*stack, shape.width, shape.ffn))
