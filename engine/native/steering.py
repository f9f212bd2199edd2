"""LoRA adapters and control vectors."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.chat import Adapter
from engine.errors import ModelError
from engine.files import check_file, fingerprint
from engine.native import runtime
from engine.native.context import Context
from engine.native.header import read_header

Loaded = ll.llama_adapter_lora_p | NDArray[np.float32]


class Steering:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._loaded: dict[str, Loaded] = {}  # by fingerprint; the model frees its adapters
        self._modes: dict[str, list[tuple[Loaded, float]]] = {}
        self._mode = ""

    def prepare(self, adapters: Sequence[Adapter]) -> str:
        """Load what is not loaded yet, and name the mode. A scale of 0 is no steering."""
        keyed = sorted((self._load(Path(each.path)), each.scale) for each in adapters if each.scale)
        mode = repr(keyed) if keyed else ""
        self._modes[mode] = [(self._loaded[key], scale) for key, scale in keyed]
        return mode

    def apply(self, mode: str) -> None:
        """A mode holds for the whole context, and so for every sequence in a pass."""
        if mode == self._mode:
            return
        self._mode = mode
        parts = self._modes.get(mode, [])
        handle = self._context.handle
        loras: list[tuple[Any, float]] = [
            (part, scale) for part, scale in parts if not isinstance(part, np.ndarray)
        ]
        pointers = (ll.llama_adapter_lora_p_ctypes * len(loras))(*(lora for lora, _ in loras))
        scales = (ctypes.c_float * len(loras))(*(scale for _, scale in loras))
        ll.llama_set_adapters_lora(handle, pointers, len(loras), scales)
        if vectors := [part * np.float32(scale) for part, scale in parts if isinstance(part, np.ndarray)]:
            total = np.sum(vectors, axis=0)
            data = ctypes.cast(total.ctypes.data, ctypes.POINTER(ctypes.c_float))
            ll.llama_set_adapter_cvec(handle, data, total.size, total.shape[1], 1, len(total))
        else:
            ll.llama_set_adapter_cvec(handle, ctypes.POINTER(ctypes.c_float)(), 0, 0, 0, 0)

    def _load(self, path: Path) -> str:
        check_file(path)
        if (key := fingerprint(path)) not in self._loaded:
            is_vector = read_header(path).architecture == "controlvector"
            self._loaded[key] = self._load_vector(path) if is_vector else self._load_lora(path)
        return key

    def _load_lora(self, path: Path) -> ll.llama_adapter_lora_p:
        with runtime.listening() as log:
            lora = ll.llama_adapter_lora_init(self._context.weights.handle, bytes(path))
        if not lora:
            raise ModelError(f"{path.name} is not a LoRA adapter for this model: {log.cause}")
        return lora  # type: ignore[no-any-return]

    def _load_vector(self, path: Path) -> NDArray[np.float32]:
        """A row for each layer from the second on."""
        from gguf import GGUFReader

        header = self._context.weights.header
        rows = np.zeros((header.number("block_count"), header.number("embedding_length")), np.float32)
        for tensor in GGUFReader(path).tensors:
            layer = tensor.name.removeprefix("direction.")
            if not layer.isdecimal() or not 0 < int(layer) <= len(rows) or tensor.data.shape != rows[0].shape:
                raise ModelError(f"{path.name} is a control vector for a model of another shape.")
            rows[int(layer) - 1] += tensor.data
        return rows
