"""Text to tokens and back."""

import ctypes
from functools import cached_property, lru_cache

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.native import runtime

_CONTROL = ll.LLAMA_TOKEN_ATTR_CONTROL | ll.LLAMA_TOKEN_ATTR_UNKNOWN
_SPECIAL = _CONTROL | ll.LLAMA_TOKEN_ATTR_USER_DEFINED
_MAX_REMEMBERED_PIECES = 2**14  # of a few bytes each, so about 3 MiB with what Python adds


class Vocab:
    def __init__(self, model: ll.llama_model_p) -> None:
        handle = ll.llama_model_get_vocab(model)
        assert handle is not None
        self._handle = handle
        self.piece = lru_cache(_MAX_REMEMBERED_PIECES)(self._piece)
        self.size = ll.llama_vocab_n_tokens(handle)
        self.bos = ll.llama_vocab_bos(handle)
        self.eos = ll.llama_vocab_eos(handle)
        self.wants_bos = ll.llama_vocab_get_add_bos(handle) and self.bos >= 0

    @cached_property
    def special(self) -> list[int]:
        """The tokens that llama.cpp picks out of a text whole, before it tokenizes the rest."""
        return [
            token for token in range(self.size) if ll.llama_vocab_get_attr(self._handle, token) & _SPECIAL
        ]

    @cached_property
    def endings(self) -> list[int]:
        """The tokens that end a reply."""
        return [token for token in sorted({*self.special, max(0, self.eos)}) if self.ends_reply(token)]

    @cached_property
    def suppressed(self) -> NDArray[np.int32]:
        """The tokens that the model's makers say must never be written."""
        count = ctypes.c_int32()
        pointer = ctypes.POINTER(ctypes.c_int32)
        get_tokens = runtime.llama("llama_vocab_get_suppress_tokens", pointer, ctypes.c_void_p, pointer)
        tokens = get_tokens(self._handle, ctypes.byref(count))
        return np.array(tokens[: count.value], np.int32)

    def is_control(self, token: int) -> bool:
        return bool(ll.llama_vocab_get_attr(self._handle, token) & _CONTROL)

    def ends_reply(self, token: int) -> bool:
        return bool(ll.llama_vocab_is_eog(self._handle, token))

    def text(self, token: int) -> str:
        return self.piece(token).decode(errors="replace") if token >= 0 else ""

    def tokenize(self, text: str) -> list[int]:
        """Adds no BOS, and reads the text of a special token as that token."""
        data = text.encode(errors="replace")
        tokens = (ll.llama_token * (len(data) + 8))()
        while (
            count := ll.llama_tokenize(self._handle, data, len(data), tokens, len(tokens), False, True)
        ) < 0:
            tokens = (ll.llama_token * -count)()
        return tokens[:count]

    def _piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(64)
        while (size := ll.llama_token_to_piece(self._handle, token, buffer, len(buffer), 0, True)) < 0:
            buffer = ctypes.create_string_buffer(-size)
        return buffer.raw[:size]
