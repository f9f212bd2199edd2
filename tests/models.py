"""Random models. They write nonsense through the same state code as their real kin."""

import random

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

from engine.prompt.template import CHATML
from tests.quantized import write_quantized
from tests.shapes import TINY, tensors_of

FAMILIES = {"attention": "llama", "window": "gemma3", "hybrid": "qwen35", "recurrent": "mamba"}
WORDS = ["river", "stone", "market", "winter", "engine", "letter", "garden", "signal", "old", "quiet"]
CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TAGS = ["<think>", "</think>"]


def prose(tokens, seed):
    """One token a word, and one or two more for the first."""
    return "a " + " ".join(random.Random(seed).choices(WORDS, k=tokens - 1))


def write_model(path, family, seed=0, shape=TINY, control=(), describe=None, hollow=False, **writer_options):
    """`describe` is given the writer, to add what else the file should say of itself."""
    architecture = "qwen35moe" if family == "hybrid" and shape.experts else FAMILIES[family]
    writer = gguf.GGUFWriter(path, architecture, **writer_options)
    vocab_size = _add_vocab(writer, sorted({*control} - {*CONTROL}), shape.vocabulary)
    _add_shape(writer, family, shape)
    if describe:
        describe(writer)
    rng = np.random.default_rng(seed)
    tensors = list(tensors_of(family, shape, vocab_size))
    silent_tokens = len(CONTROL) + len(TAGS)  # never written, so that a reply runs to its limit
    if shape.dtype is None:
        write_quantized(writer, tensors, rng, silent_tokens, hollow)
        return path
    for name, size, constant in tensors:
        if constant is not None:
            writer.add_tensor(name, np.full(size, constant, np.float32))
            continue
        data = rng.standard_normal(size, np.float32) * size[-1] ** -0.5
        if name == "output.weight":
            data[:silent_tokens] = 0
        writer.add_tensor(name, data if "conv1d" in name else data.astype(shape.dtype))
    write_gguf(writer)
    return path


def recommending(path, **values):
    def describe(writer):
        for key, value in values.items():
            (writer.add_float32 if isinstance(value, float) else writer.add_int32)(
                f"general.sampling.{key}", value
            )

    return write_model(path, "attention", describe=describe)


def write_gguf(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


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
    if shape.experts:
        writer.add_expert_count(shape.experts)
        writer.add_expert_used_count(shape.experts_used)
        writer.add_expert_feed_forward_length(shape.ffn)
    if family == "window":
        writer.add_sliding_window(shape.window)
        writer.add_sliding_window_pattern(shape.full_attention_every)
    if family == "hybrid":
        writer.add_rope_dimension_sections([11, 11, 10, 0])
        key_heads, value_heads, size = shape.state_heads
        writer.add_ssm_group_count(key_heads)
        writer.add_full_attention_interval(shape.full_attention_every)
        _add_state(writer, inner=value_heads * size, state=size, rank=value_heads)


def _add_state(writer, inner, state, rank):
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)


def _add_vocab(writer, more_control, size):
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
    filler = [f"w{index}" for index in range(len(tokens), size)]
    tokens += filler
    kinds += [gguf.TokenType.NORMAL] * len(filler)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([f"{token[:-1]} {token[-1]}" for token in grown])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(2)
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHATML)
    return len(tokens)
