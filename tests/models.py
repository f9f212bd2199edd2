"""Small random models. They write nonsense, fast, through the same state code as their large kin."""

import random
from dataclasses import dataclass

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

from engine.prompt.template import CHATML
from engine.sources.convert import write_gguf

FAMILIES = {"attention": "llama", "window": "gemma3", "hybrid": "qwen35", "recurrent": "mamba"}
WINDOW = 128
WORDS = ["river", "stone", "market", "winter", "engine", "letter", "garden", "signal", "old", "quiet"]
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TAGS = ["<think>", "</think>"]


@dataclass(frozen=True)
class Shape:
    layers: int = 4
    width: int = 64
    ffn: int = 64
    heads: int = 2
    kv_heads: int = 1
    head: int = 64
    window: int = WINDOW
    dtype: type = np.float32


TINY = Shape()


def prose(tokens, seed):
    """One token a word, and one or two more for the first."""
    return "a " + " ".join(random.Random(seed).choices(WORDS, k=tokens - 1))


def write_model(path, family, seed=0, shape=TINY, experts=0, control=(), **writer_options):
    architecture = FAMILIES[family]
    writer = gguf.GGUFWriter(path, architecture, **writer_options)
    vocab_size = _add_vocab(writer, sorted({*control} - {*CONTROL}))
    _add_shape(writer, family, shape)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
    rng = np.random.default_rng(seed)

    def matrix(name, rows, columns, dtype=shape.dtype, stack=()):
        data = rng.standard_normal((*stack, rows, columns), np.float32) * columns**-0.5
        if name == "output":
            data[: len(CONTROL) + len(TAGS)] = 0  # so that a reply runs to its limit
        writer.add_tensor(f"{name}.weight", data.astype(dtype))

    def constant(name, size, value=1.0):
        writer.add_tensor(name, np.full(size, value, np.float32))

    width, inner, kv_inner = shape.width, shape.heads * shape.head, shape.kv_heads * shape.head
    matrix("token_embd", vocab_size, width)
    matrix("output", vocab_size, width)
    constant("output_norm.weight", width)
    for layer in range(shape.layers):
        block = f"blk.{layer}"
        constant(f"{block}.attn_norm.weight", width)
        if family == "recurrent":
            matrix(f"{block}.ssm_in", 4 * width, width)
            matrix(f"{block}.ssm_conv1d", 2 * width, 4, np.float32)
            matrix(f"{block}.ssm_x", 4 + shape.head // 2, 2 * width)
            matrix(f"{block}.ssm_dt", 2 * width, 4)
            matrix(f"{block}.ssm_out", width, 2 * width)
            constant(f"{block}.ssm_conv1d.bias", 2 * width, 0)
            constant(f"{block}.ssm_dt.bias", 2 * width, 0)
            constant(f"{block}.ssm_a", (2 * width, shape.head // 4), -0.005)
            constant(f"{block}.ssm_d", 2 * width)
            continue
        if family == "hybrid" and layer % 2 == 0:
            matrix(f"{block}.attn_qkv", 3 * inner, width)
            matrix(f"{block}.attn_gate", inner, width)
            matrix(f"{block}.ssm_conv1d", 3 * inner, 4, np.float32)
            matrix(f"{block}.ssm_beta", shape.heads, width)
            matrix(f"{block}.ssm_alpha", shape.heads, width)
            matrix(f"{block}.ssm_out", width, inner)
            constant(f"{block}.ssm_norm.weight", shape.head)
            constant(f"{block}.ssm_dt.bias", shape.heads, 0)
            constant(f"{block}.ssm_a", shape.heads, -0.01)
        else:
            matrix(f"{block}.attn_q", inner * (2 if family == "hybrid" else 1), width)
            matrix(f"{block}.attn_k", kv_inner, width)
            matrix(f"{block}.attn_v", kv_inner, width)
            matrix(f"{block}.attn_output", width, inner)
            for part in ("q", "k") if family != "attention" else ():
                constant(f"{block}.attn_{part}_norm.weight", shape.head)
        norms = {
            "attention": ["ffn"],
            "window": ["ffn", "post_attention", "post_ffw"],
            "hybrid": ["post_attention"],
        }
        for norm in norms[family]:
            constant(f"{block}.{norm}_norm.weight", width)
        suffix, stack = ("_exps", (experts,)) if experts else ("", ())
        matrix(f"{block}.ffn_gate{suffix}", shape.ffn, width, stack=stack)
        matrix(f"{block}.ffn_up{suffix}", shape.ffn, width, stack=stack)
        matrix(f"{block}.ffn_down{suffix}", width, shape.ffn, stack=stack)
        if experts:
            matrix(f"{block}.ffn_gate_inp", experts, width)
    write_gguf(writer)
    return path


def _add_shape(writer, family, shape):
    writer.add_context_length(131_072)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_layer_norm_rms_eps(1e-5)
    if family == "recurrent":
        writer.add_feed_forward_length(0)
        writer.add_head_count(0)
        _add_state(writer, inner=2 * shape.width, state=shape.head // 4, rank=4)
        return
    writer.add_feed_forward_length(shape.ffn)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head)
    writer.add_value_length(shape.head)
    writer.add_rope_dimension_count(shape.head)
    writer.add_rope_freq_base(100_000.0)
    if family == "window":
        writer.add_sliding_window(shape.window)
        writer.add_sliding_window_pattern(2)
    if family == "hybrid":
        writer.add_rope_dimension_sections([11, 11, 10, 0])
        writer.add_ssm_group_count(shape.heads)
        writer.add_full_attention_interval(2)
        _add_state(writer, inner=shape.heads * shape.head, state=shape.head, rank=shape.heads)


def _add_state(writer, inner, state, rank):
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)


def _add_vocab(writer, more_control=()):
    """Every byte, and every beginning of a few words. Random replies rarely tokenize back as written."""
    letters = bytes_to_unicode()
    words = [letters[ord(" ")] + word for word in WORDS] + ["system", "user", "assistant"]
    grown = list(dict.fromkeys(word[:size] for word in words for size in range(2, len(word) + 1)))
    tokens = [*CONTROL, *TAGS, *letters.values(), *grown]
    kinds = [gguf.TokenType.CONTROL] * len(CONTROL) + [gguf.TokenType.USER_DEFINED] * len(TAGS)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    kinds += [gguf.TokenType.NORMAL] * (len(tokens) - len(kinds)) + [gguf.TokenType.CONTROL] * len(
        more_control
    )
    tokens += more_control
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([f"{token[:-1]} {token[-1]}" for token in grown])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(2)
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHATML)
    return len(tokens)
