"""A GGUF file, loaded."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from llama_cpp import llama_cpp as ll

from engine.chat import Placement
from engine.errors import CancelledError, ModelError, OutOfMemoryError
from engine.files import parts_of
from engine.native import library
from engine.native.header import read_header
from engine.native.vocab import Vocab

EXPERTS = r"\.ffn_(up|down|gate|gate_up)_(ch|)exps"


class _Override(ctypes.Structure):
    _fields_ = (("pattern", ctypes.c_char_p), ("buffer_type", ctypes.c_void_p))


class Weights:
    def __init__(
        self,
        path: Path,
        placement: Placement,
        proceed: Callable[[float], bool] = lambda fraction: True,
        extent: Literal["whole", "rehearsal", "vocabulary"] = "whole",
    ) -> None:
        """`proceed` is told the progress, and cancels by answering False. A rehearsal allocates nothing."""
        self.path, self.header = path, read_header(path)
        params = ll.llama_model_default_params()
        params.n_gpu_layers = placement.gpu_layers
        params.vocab_only = extent == "vocabulary"
        params.progress_callback = ll.llama_progress_callback(lambda fraction, _: proceed(fraction))
        if extent == "rehearsal":
            params.no_alloc, params.load_mode = True, ll.LLAMA_LOAD_MODE_NONE
        self._overrides = (_Override * 2)()  # ends with an empty one
        if placement.ram_expert_layers:
            layers = "|".join(map(str, range(placement.ram_expert_layers)))
            in_ram = library.ggml("ggml_backend_cpu_buffer_type", ctypes.c_void_p)()
            self._overrides[0] = _Override(rf"blk\.({layers}){EXPERTS}".encode(), in_ram)
            params.tensor_buft_overrides = ctypes.addressof(self._overrides)
        with library.listening() as self.log:
            handle = ll.llama_model_load_from_file(bytes(parts_of(path)[0]), params)
        if handle is None and not proceed(0):
            raise CancelledError
        if handle is None:
            kind = OutOfMemoryError if self.log.ran_out_of_memory else ModelError
            raise kind(f"Could not load {path.name}: {self.log.cause}")
        self.handle = handle
        self.vocab = Vocab(handle)
        self.window = ll.llama_model_n_swa(handle)
        self.is_recurrent = ll.llama_model_is_recurrent(handle)
        self.is_hybrid = ll.llama_model_is_hybrid(handle)
        self.template = (ll.llama_model_chat_template(handle, None) or b"").decode(errors="replace")
        if extent != "vocabulary" and (
            ll.llama_model_has_encoder(handle) or ll.llama_model_is_diffusion(handle)
        ):
            self.close()
            raise ModelError(f"{path.name} cannot chat: it does not write text token by token.")

    def close(self) -> None:
        ll.llama_model_free(self.handle)
