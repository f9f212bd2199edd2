"""Random models with prediction heads.

The last token mostly decides what these models write next, and their heads start from the same token, so
a good share of the proposals is right. The hidden row and the heads' attention tip the close calls, so a
wrong row or a missing cell shows as other proposals.
"""

from dataclasses import replace

import gguf
import numpy as np

from tests.addons import write_projector
from tests.models import CONTROL, TAGS, _add_shape, _add_vocab, write_gguf
from tests.quantized import write_quantized
from tests.shapes import TINY, Tensor, tensors_of

KINDS = ["inside", "mixture", "beside", "assistant"]

_SILENT_TOKENS = len(CONTROL) + len(TAGS)
_SWAY = 0.15  # of a layer or a hidden row, where a token has 1
# Gemma norms what each layer adds, and does not scale its attention.
_GEMMA_NORMS = {"post_attention_norm": _SWAY / 2, "post_ffw_norm": _SWAY / 4, "attn_q_norm": 0.4}
_ASSISTANT = replace(TINY, layers=2, width=96)


def write_with_heads(path, kind, shape=TINY):
    """The heads are inside the file, or else in `heads_file(path)`. A shape of real size is left hollow."""
    if kind == "assistant":
        _write_gemma(path, shape)
    else:
        _write_qwen(path, replace(shape, experts=4) if kind == "mixture" else shape, kind == "beside")
    return path


def heads_file(path):
    return path.with_name(f"mtp-{path.name}")


def projector_for(kind, folder):
    return write_projector(folder / "mmproj.gguf", "gemma3" if kind == "assistant" else "qwen2vl_merger")


def _write_qwen(path, shape, is_beside):
    architecture = "qwen35moe" if shape.experts else "qwen35"

    def start(target, head_layers):
        writer = gguf.GGUFWriter(target, architecture)
        vocabulary = _add_vocab(writer, [], shape.vocabulary)
        _add_shape(writer, "hybrid", replace(shape, layers=shape.layers + head_layers))
        writer.add_nextn_predict_layers(head_layers)
        return writer, vocabulary

    writer, vocabulary = start(path, 0 if is_beside else 1)
    model = list(tensors_of("hybrid", shape, vocabulary))
    heads = list(_qwen_heads(shape))
    values = {}
    if shape.dtype:
        values = _draw(model + heads)
        values["token_embd.weight"] *= shape.width**0.5
        values[f"blk.{shape.layers}.nextn.eh_proj.weight"] = _token_swayed_by_row(shape.width)
        values[f"blk.{shape.layers}.attn_q_norm.weight"] *= 4  # attention that dwells on a few cells
        values[f"blk.{shape.layers}.attn_output.weight"] *= 4
    _finish(writer, model if is_beside else model + heads, values)
    if is_beside:
        outside_layers = [tensor for tensor in model if not tensor.name.startswith("blk.")]
        _finish(start(heads_file(path), 1)[0], outside_layers + heads, values)


def _qwen_heads(shape):
    """One more layer of full attention, and what joins a token to a hidden row."""
    prefix = f"blk.{shape.layers}."
    longer = replace(shape, layers=shape.layers + 1, full_attention_every=1)
    yield from (tensor for tensor in tensors_of("hybrid", longer, 0) if tensor.name.startswith(prefix))
    yield Tensor(f"{prefix}nextn.eh_proj.weight", (shape.width, 2 * shape.width))
    for norm in ("enorm", "hnorm", "shared_head_norm"):
        yield Tensor(f"{prefix}nextn.{norm}.weight", (shape.width,), 1)


def _write_gemma(path, shape):
    writer, model = _start_gemma(path, "gemma4", shape)
    writer.add_embedding_length_per_layer_input(0)
    values = _draw(model)
    _finish(writer, model, values)

    writer, layers = _start_gemma(
        heads_file(path), "gemma4-assistant", replace(_ASSISTANT, vocabulary=shape.vocabulary)
    )
    writer.add_embedding_length_out(shape.width)
    writer.add_nextn_predict_layers(_ASSISTANT.layers)
    borrowed = ("attn_k.weight", "attn_v.weight", "attn_k_norm.weight")  # it reads the model's KV cache
    heads = [
        *(each for each in layers if each.name != "output.weight" and not each.name.endswith(borrowed)),
        Tensor("nextn.pre_projection.weight", (_ASSISTANT.width, 2 * shape.width)),
        Tensor("nextn.post_projection.weight", (shape.width, _ASSISTANT.width)),
    ]
    widen = np.eye(_ASSISTANT.width, shape.width, dtype=np.float32)
    own_values = _draw(heads)
    own_values["token_embd.weight"] = values["output.weight"] @ widen.T
    own_values["nextn.pre_projection.weight"] = widen @ _token_swayed_by_row(shape.width)
    own_values["nextn.post_projection.weight"] = widen.T.copy()
    _finish(writer, heads, own_values)


def _start_gemma(path, architecture, shape):
    writer = gguf.GGUFWriter(path, architecture)
    vocabulary = _add_vocab(writer, [], shape.vocabulary)
    _add_shape(writer, "attention", shape)
    writer.add_sliding_window(shape.window)
    writer.add_sliding_window_pattern([layer % 2 == 0 for layer in range(shape.layers)])
    writer.add_key_length_swa(shape.head)
    writer.add_value_length_swa(shape.head)
    tensors = [Tensor("rope_freqs.weight", (shape.head // 2,), 1)]
    for tensor in tensors_of("window", shape, vocabulary):
        constant = _GEMMA_NORMS.get(tensor.name.split(".")[-2], tensor.constant)
        tensors.append(tensor._replace(constant=constant))
    tensors += [Tensor(f"blk.{layer}.layer_output_scale.weight", (1,), 1) for layer in range(shape.layers)]
    return writer, tensors


def _draw(tensors):
    rng = np.random.default_rng(0)
    values = {}
    for name, size, constant in tensors:
        if constant is not None:
            values[name] = np.full(size, constant, np.float32)
            continue
        values[name] = rng.standard_normal(size, np.float32) * size[-1] ** -0.5
        if any(ending in name for ending in ("attn_output", "ssm_out", "ffn_down")):
            values[name] *= _SWAY
        if name == "output.weight":
            values[name][:_SILENT_TOKENS] = 0
    return values


def _token_swayed_by_row(width):
    """The matrix that takes a token's embedding and a hidden row, side by side."""
    mixer = np.random.default_rng(1).standard_normal((width, width), np.float32) * width**-0.5
    return np.hstack([np.eye(width, dtype=np.float32), _SWAY * mixer])


def _finish(writer, tensors, values):
    if not values:
        write_quantized(writer, tensors, None, _SILENT_TOKENS, hollow=True)
        return
    for tensor in tensors:
        writer.add_tensor(tensor.name, values[tensor.name])
    write_gguf(writer)
