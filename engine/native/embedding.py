"""A small encoder that turns a text into a vector. It runs on the CPU, and leaves the card to the chat."""

import ctypes
import weakref
from pathlib import Path

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.errors import ModelError
from engine.native import runtime
from engine.native.vocab import Vocab

MAX_TOKENS = 256  # of a text; the rest of it is not looked at


class Encoder:
    """Only one thread may use it at a time."""

    def __init__(self, path: Path, threads: int) -> None:
        self._no_devices = (ctypes.c_void_p * 1)()  # ends with a null, and llama.cpp keeps a pointer to it
        params = ll.llama_model_default_params()
        params.n_gpu_layers = 0
        params.devices = ctypes.addressof(self._no_devices)
        with runtime.listening() as log:
            model = ll.llama_model_load_from_file(bytes(path), params)
            context = ll.llama_init_from_model(model, _context_params(threads)) if model else None
        if model is None or context is None:
            if model:
                ll.llama_model_free(model)
            raise ModelError(f"Could not load {path.name}: {log.cause}")
        self._context = context
        self._vocab = Vocab(model)
        self.width = ll.llama_model_n_embd(model)
        weakref.finalize(self, _free, model, context).atexit = False

    def encode(self, text: str) -> NDArray[np.float32]:
        """The vector's length is 1."""
        vocab = self._vocab
        ids = [vocab.bos, *vocab.tokenize(text)[: MAX_TOKENS - 2], vocab.eos]
        tokens = (ll.llama_token * len(ids))(*ids)
        if code := ll.llama_encode(self._context, ll.llama_batch_get_one(tokens, len(ids))):
            raise ModelError(f"The embedding model failed, with code {code}.")
        vector = np.ctypeslib.as_array(ll.llama_get_embeddings_seq(self._context, 0), (self.width,))
        return vector / np.linalg.norm(vector)  # type: ignore[no-any-return]


def _context_params(threads: int) -> ll.llama_context_params:
    params: ll.llama_context_params = ll.llama_context_default_params()
    params.n_ctx = params.n_batch = params.n_ubatch = MAX_TOKENS
    params.n_threads = params.n_threads_batch = threads
    params.embeddings = True
    params.pooling_type = ll.LLAMA_POOLING_TYPE_MEAN
    params.op_offload = False
    return params


def _free(model: ll.llama_model_p, context: ll.llama_context_p) -> None:
    ll.llama_free(context)
    ll.llama_model_free(model)
