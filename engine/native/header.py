"""What a GGUF file says about itself. Read by ggml: the gguf package takes seconds over a vocabulary."""

from ctypes import Structure, c_bool, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from engine.errors import ModelError
from engine.files import check_file, parts_of
from engine.native import runtime

_VALUE_TYPES = {
    4: ("u32", c_uint32),
    5: ("i32", c_int32),
    6: ("f32", c_float),
    7: ("bool", c_bool),
    8: ("str", c_char_p),
}
_ARRAY = 9
_REMEMBERED_HEADERS = 64


class _InitParams(Structure):
    _fields_ = (("no_alloc", c_bool), ("context", c_void_p))


@dataclass(frozen=True)
class Header:
    values: dict[str, Any]  # the strings, flags and 32-bit numbers
    tensor_bytes: dict[str, int]
    vocabulary_size: int = 0

    @property
    def architecture(self) -> str:
        return str(self.values.get("general.architecture", ""))

    def number(self, key: str) -> int:
        value = self.values.get(f"{self.architecture}.{key}", 0)
        return value if isinstance(value, int) else 0

    @property
    def layers(self) -> int:
        """As llama.cpp counts them for a card: the output is one too."""
        return self.number("block_count") + 1

    @property
    def model_blocks(self) -> int:
        """The blocks of prediction heads are numbered after these."""
        return self.number("block_count") - self.number("nextn_predict_layers")

    @property
    def is_heads_only(self) -> bool:
        has_model = self.model_blocks > 0 and any(name.startswith("blk.0.") for name in self.tensor_bytes)
        return self.number("nextn_predict_layers") > 0 and not has_model

    @property
    def template(self) -> str:
        return str(self.values.get("tokenizer.chat_template", ""))

    @property
    def can_chat(self) -> bool:
        is_model = self.values.get("general.type", "model") == "model" and self.number("block_count") > 0
        is_causal = self.values.get(f"{self.architecture}.attention.causal", True)
        return is_model and is_causal and not self.number("pooling_type") and not self.is_heads_only


def read_header(path: Path) -> Header:
    check_file(path)
    return _read_parts(tuple((part, part.stat().st_size, part.stat().st_mtime_ns) for part in parts_of(path)))


@lru_cache(_REMEMBERED_HEADERS)
def _read_parts(parts: tuple[tuple[Path, int, int], ...]) -> Header:
    """Each part comes with its size and time, so that a file that has changed is read again."""
    first, *others = (_read(part) for part, _, _ in parts)
    for other in others:
        first.tensor_bytes.update(other.tensor_bytes)
    return first


def _read(path: Path) -> Header:
    with runtime.listening() as log:
        file = runtime.ggml("gguf_init_from_file", c_void_p, c_char_p, _InitParams)(
            bytes(path), _InitParams(True)
        )
    if not file:
        raise ModelError(f"{path.name} is damaged or cut short: {log.cause}")

    def get(name: str, result: Any, *index: int) -> Any:
        value = runtime.ggml(f"gguf_{name}", result, c_void_p, *[c_int64] * len(index))(file, *index)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    values = {}
    tensor_bytes = {}
    end = vocabulary_size = 0
    for index in range(get("get_n_kv", c_int64)):
        key = get("get_key", c_char_p, index)
        code = get("get_kv_type", c_int, index)
        if kind := _VALUE_TYPES.get(code):
            values[key] = get(f"get_val_{kind[0]}", kind[1], index)
        elif code == _ARRAY and key == "tokenizer.ggml.tokens":
            vocabulary_size = get("get_arr_n", c_size_t, index)
    for index in range(get("get_n_tensors", c_int64)):
        size = tensor_bytes[get("get_tensor_name", c_char_p, index)] = get("get_tensor_size", c_size_t, index)
        end = max(end, get("get_data_offset", c_size_t) + get("get_tensor_offset", c_size_t, index) + size)
    get("free", None)
    if (size := path.stat().st_size) < end:
        raise ModelError(f"{path.name} is cut short: it has {size:,} of {end:,} bytes. Download it again.")
    return Header(values, tensor_bytes, vocabulary_size)
