"""What a GGUF file says about itself. Read by ggml: the gguf package takes seconds over a vocabulary."""

from ctypes import Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import ModelError
from engine.files import check_file, parts_of
from engine.native import library

_VALUE_TYPES = {4: ("u32", c_uint32), 7: ("bool", c_bool), 8: ("str", c_char_p)}


class _InitParams(Structure):
    _fields_ = (("no_alloc", c_bool), ("context", c_void_p))


@dataclass(frozen=True)
class Header:
    values: dict[str, Any]  # the strings, flags and unsigned numbers
    tensor_bytes: dict[str, int]

    @property
    def architecture(self) -> str:
        return str(self.values.get("general.architecture", ""))

    def number(self, key: str) -> int:
        value = self.values.get(f"{self.architecture}.{key}", 0)
        return value if isinstance(value, int) else 0

    @property
    def can_chat(self) -> bool:
        is_model = self.values.get("general.type", "model") == "model" and self.number("block_count") > 0
        is_causal = self.values.get(f"{self.architecture}.attention.causal", True)
        return is_model and is_causal and not self.number("pooling_type")


def read_header(path: Path) -> Header:
    check_file(path)
    first, *others = (_read(part) for part in parts_of(path))
    for other in others:
        first.tensor_bytes.update(other.tensor_bytes)
    return first


def _read(path: Path) -> Header:
    with library.listening() as log:
        file = library.ggml("gguf_init_from_file", c_void_p, c_char_p, _InitParams)(
            bytes(path), _InitParams(True)
        )
    if not file:
        raise ModelError(f"{path.name} is damaged or cut short: {log.cause}")

    def get(name: str, result: Any, *index: int) -> Any:
        value = library.ggml(f"gguf_{name}", result, c_void_p, *[c_int64] * len(index))(file, *index)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    values, tensor_bytes, end = {}, {}, 0
    for index in range(get("get_n_kv", c_int64)):
        if kind := _VALUE_TYPES.get(get("get_kv_type", c_int, index)):
            values[get("get_key", c_char_p, index)] = get(f"get_val_{kind[0]}", kind[1], index)
    for index in range(get("get_n_tensors", c_int64)):
        size = tensor_bytes[get("get_tensor_name", c_char_p, index)] = get("get_tensor_size", c_size_t, index)
        end = max(end, get("get_data_offset", c_size_t) + get("get_tensor_offset", c_size_t, index) + size)
    get("free", None)
    if (size := path.stat().st_size) < end:
        raise ModelError(f"{path.name} is cut short: it has {size:,} of {end:,} bytes. Download it again.")
    return Header(values, tensor_bytes)
