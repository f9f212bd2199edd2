"""A GGUF file, loaded."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from llama_cpp import llama_cpp as ll

from engine.chat import Placement
from engine.errors import CancelledError, ModelError, OutOfMemoryError
from engine.files import parts_of
from engine.native import runtime
from engine.native.header import read_header
from engine.native.recommended import recommended_sampling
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
        self.path = path
        self.header = read_header(path)
        self.is_rehearsal = extent == "rehearsal"
        params = ll.llama_model_default_params()
        params.n_gpu_layers = placement.gpu_layers
        params.load_mtp = Path(placement.heads) == path
        params.vocab_only = extent == "vocabulary"
        params.progress_callback = ll.llama_progress_callback(lambda fraction, _: proceed(fraction))
        if self.is_rehearsal or not placement.maps_file:
            params.load_mode = ll.LLAMA_LOAD_MODE_NONE
        if self.is_rehearsal:
            params.no_alloc = True
            self._skip_vocabulary(params)
        if placement.ram_expert_layers:
            self._keep_experts_in_ram(params, placement.ram_expert_layers)
        if any(placement.layers_by_card):
            self._share_out(params, placement.layers_by_card)
        with runtime.listening() as self.log:
            handle = ll.llama_model_load_from_file(bytes(parts_of(path)[0]), params)
        if handle is None and not proceed(0):
            raise CancelledError
        if handle is None:
            kind = OutOfMemoryError if self.log.ran_out_of_memory else ModelError
            raise kind(f"Could not load {path.name}: {self.log.cause}")
        self.handle = handle
        self.vocab = Vocab(handle)
        self.sampling = recommended_sampling(self.header)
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

    # llama.cpp keeps pointers into the arrays below, so each lives as long as the weights do.

    def _skip_vocabulary(self, params: Any) -> None:
        """Building it takes most of a rehearsal's time, and only its size bears on the memory."""
        if not self.header.vocabulary_size:
            return
        self._metadata = (ll.llama_model_kv_override * 3)()  # ends with an empty one
        tokenizer: Any = self._metadata[0]
        size: Any = self._metadata[1]
        tokenizer.key = b"tokenizer.ggml.model"
        tokenizer.tag = ll.LLAMA_KV_OVERRIDE_TYPE_STR
        tokenizer.value.val_str = b"none"
        size.key = f"{self.header.architecture[:100]}.vocab_size".encode()
        size.tag = ll.LLAMA_KV_OVERRIDE_TYPE_INT
        size.value.val_i64 = self.header.vocabulary_size
        params.kv_overrides = self._metadata

    def _keep_experts_in_ram(self, params: Any, layer_count: int) -> None:
        layers = "|".join(map(str, range(layer_count)))
        in_ram = runtime.ggml("ggml_backend_cpu_buffer_type", ctypes.c_void_p)()
        self._overrides = (_Override * 2)()  # ends with an empty one
        self._overrides[0] = _Override(rf"blk\.({layers}){EXPERTS}".encode(), in_ram)
        params.tensor_buft_overrides = ctypes.addressof(self._overrides)

    def _share_out(self, params: Any, layers_by_card: tuple[int, ...]) -> None:
        """A card without layers is left out, or it would be given working buffers all the same."""
        shares = {card: count for card, count in zip(runtime.devices(), layers_by_card, strict=True) if count}
        self._devices = (ctypes.c_void_p * (len(shares) + 1))(*shares)  # ends with a null
        self._split = (ctypes.c_float * ll.llama_max_devices())(*shares.values())
        params.devices = ctypes.addressof(self._devices)
        params.tensor_split = self._split
