"""The second llama.cpp context, in which a model's prediction heads run."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.errors import ModelError, OutOfMemoryError
from engine.native import runtime
from engine.native.context import _KV_TYPES, Context
from engine.native.weights import Weights

Rows = NDArray[np.float32]

# The heads are only a layer or a few, so small batches cost little time and save room on the card.
BATCH_TOKENS = 128

_FLOATS = ctypes.POINTER(ctypes.c_float)
# A token whose logit is so far below the best one adds nothing to the sum of the probabilities.
_NEGLIGIBLE_LOGITS = 10


class Step(NamedTuple):
    """What the heads are given at one position."""

    sequence: int
    position: int
    token: int
    row: Rows  # the hidden row of the position before


class Guess(NamedTuple):
    token: int
    confidence: float  # the probability that the heads give it
    row: Rows  # the heads' own, which stands in for the model's at the next step


class HeadsContext:
    """It must be closed before the model's context."""

    def __init__(self, weights: Weights, model: Context) -> None:
        self.pages = model.pages
        self.width = ll.llama_model_n_embd_out(model.weights.handle)
        self._model = model
        params = ll.llama_context_default_params()
        params.ctx_type = ll.LLAMA_CONTEXT_TYPE_MTP
        params.ctx_other = model.handle
        params.n_ctx = ll.llama_n_ctx(model.handle)
        params.n_batch = params.n_ubatch = BATCH_TOKENS
        params.n_outputs_max = params.n_seq_max = ll.llama_n_seq_max(model.handle)
        params.kv_unified = True
        params.swa_full = False
        params.type_k = params.type_v = _KV_TYPES[model.placement.kv_type]
        params.op_offload = model.placement.gpu_layers > 0
        with runtime.listening() as self.log:
            handle = ll.llama_init_from_model(weights.handle, params)
        if handle is None:
            kind = OutOfMemoryError if self.log.ran_out_of_memory else ModelError
            raise kind(f"Could not start the heads in {weights.path.name}: {self.log.cause}")
        batch = ll.llama_batch_ext_init(handle)
        assert batch is not None
        self.handle = handle
        self._batch = batch
        # Some heads read the model's KV cache. They keep none, and need only the rows that have logits.
        self.keeps_cells = not ll.llama_get_ctx_other(handle)
        ll.llama_set_embeddings_nextn(model.handle, True, not self.keeps_cells)
        # Asked for only the rows that have logits, Qwen's heads give the batch's first rows instead.
        ll.llama_set_embeddings_nextn(handle, True, False)

    def model_rows(self, count: int) -> Rows:
        """The first hidden rows of the model's last batch."""
        pointer = ll.llama_get_embeddings_nextn(self._model.handle)
        return np.ctypeslib.as_array(pointer, (count, self.width)).copy()

    def decode(self, known: Sequence[Step], asked: Sequence[Step] = ()) -> list[Guess]:
        """Add a cell for every step, and guess what follows each asked one."""
        while len(known) + len(asked) > BATCH_TOKENS:
            self._run(known[:BATCH_TOKENS], ())
            known = known[BATCH_TOKENS:]
        if known or asked:
            self._run(known, asked)
        return [self._guess(len(known) + index) for index in range(len(asked))]

    def close(self) -> None:
        ll.llama_batch_ext_free(self._batch)
        ll.llama_free(self.handle)

    def _run(self, known: Sequence[Step], asked: Sequence[Step]) -> None:
        ll.llama_batch_ext_clear(self._batch)
        for index, step in enumerate((*known, *asked)):
            row = ll.llama_embd(ctypes.cast(step.row.ctypes.data, _FLOATS), 1, self.width)
            ll.llama_batch_ext_add_token(self._batch, step.sequence, step.token)
            ll.llama_batch_ext_set_pos(self._batch, index, ctypes.pointer(ll.llama_pos(step.position)))
            ll.llama_batch_ext_set_embd_state(self._batch, index, row)
        for index in range(len(known), len(known) + len(asked)):
            ll.llama_batch_ext_set_output_logits(self._batch, index, True)
        threads = ll.llama_n_threads(self._model.handle)
        ll.llama_set_n_threads(self.handle, threads, threads)
        if code := ll.llama_process(self.handle, ll.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise RuntimeError(f"The model's heads failed, with code {code}")

    def _guess(self, index: int) -> Guess:
        size = self._model.weights.vocab.size
        logits = np.ctypeslib.as_array(ll.llama_get_logits_ith(self.handle, index), (size,))
        row = np.ctypeslib.as_array(ll.llama_get_embeddings_nextn_ith(self.handle, index), (self.width,))
        token = int(logits.argmax())
        rivals = logits[logits > logits[token] - _NEGLIGIBLE_LOGITS]
        total = float(np.exp(rivals - logits[token]).sum())  # 0 if the heads gave no numbers
        return Guess(token, 1 / total if total else 0.0, row.copy())
