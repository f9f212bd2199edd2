"""Random weights in the Q4_K_M mix, written a tensor at a time. They time like real ones."""

import math
import os
import re

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

_SIX_BITS = re.compile(r"output\.weight|blk\.\d+\.attn_qkv\.weight|blk\.\d*[02468]\.(ffn_down|attn_v).*")
_DISTINCT_BLOCKS = 100_003  # then they repeat, which is far quicker than drawing gigabytes


def write_quantized(writer, tensors, rng, silent_tokens, hollow):
    """A hollow file has a tensor table and no data. It takes no room, and is enough for planning a fit."""
    total_bytes = 0
    for tensor in tensors:
        kind = _type_of(tensor)
        block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = math.prod(tensor.shape) // block_values * block_bytes
        writer.add_tensor_info(tensor.name, tensor.shape, np.float32, size, kind)
        total_bytes += writer.ggml_pad(size, writer.data_alignment)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in () if hollow else tensors:
        data = _values(tensor, rng)
        if tensor.name == "output.weight":
            data[:silent_tokens] = 0
        writer.write_tensor_data(data)
    writer.close()
    if hollow:
        os.truncate(writer.path, writer.path.stat().st_size + writer.data_alignment + total_bytes)


def _type_of(tensor):
    if len(tensor.shape) == 1 or tensor.shape[-1] % 256 or "gate_inp" in tensor.name:
        return Type.F32
    return Type.Q6_K if _SIX_BITS.fullmatch(tensor.name) else Type.Q4_K


def _values(tensor, rng):
    """They have a mean of zero, and keep a signal at its size as it passes through."""
    kind = _type_of(tensor)
    spread = tensor.shape[-1] ** -0.5
    if tensor.constant is not None:
        return np.full(tensor.shape, tensor.constant, np.float32)
    if kind == Type.F32:
        return rng.standard_normal(tensor.shape, np.float32) * np.float32(spread)
    blocks = rng.integers(0, 256, (_DISTINCT_BLOCKS, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
    if kind == Type.Q4_K:  # a scale and an offset, twelve bytes of factors, then values from 0 to 15
        scale = spread / 4.6
        blocks[:, :4] = np.array([scale, 7.5 * scale], np.float16).view(np.uint8)
        blocks[:, 4:16] = [1] * 8 + [0x11] * 4
    else:  # values from -32 to 31, sixteen signed factors, then a scale
        blocks[:, 192:208] = np.array([1, -1] * 8, np.int8).view(np.uint8)
        blocks[:, 208:] = np.array([spread / 18.5], np.float16).view(np.uint8)
    return np.resize(blocks, gguf.quant_shape_to_byte_shape(tensor.shape, kind))
