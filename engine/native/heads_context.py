"""The second llama.cpp context, in which a model's prediction heads run."""

import ctypes
import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.errors import ModelError, OutOfMemoryError
from engine.native import runtime
from engine.native.context import KV_TYPES, Context
from engine.native.header import read_header
from engine.native.threads import ThreadPool
from engine.native.weights import Weights

Rows = NDArray[np.float32]

# The heads are only a layer or a few, so small batches cost little time and save room on the card.
BATCH_TOKENS = 128

_FLOATS = ctypes.POINTER(ctypes.c_float)
# A token whose logit is so far below the best one adds nothing to the sum of the probabilities.
_NEGLIGIBLE_LOGITS = 10
# A pass that catches up on more tokens than this says little about what a guess costs.
_MAX_TIMED_BACKLOG = 16
_TIMED_PASSES = 9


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
    """For the heads that the model's placement names. It must be closed before the model's context."""

    def __init__(self, model: Context) -> None:
        self.scratch = model.scratch
        self.width = ll.llama_model_n_embd_out(model.weights.handle)
        self.model_pass_seconds = 0.0  # of a pass of the model without proposals, as its caller timed it
        self.own_weights: Weights | None = None  # if they are in a file of their own
        self._model = model
        self._pass_seconds: deque[float] = deque(maxlen=_TIMED_PASSES)
        with ExitStack() as resources:
            if Path(model.placement.heads) != model.weights.path:
                self.own_weights = resources.enter_context(closing(_load_beside(model)))
            pools = resources.enter_context(ExitStack())
            self.handle = self._open(self.own_weights or model.weights)
            resources.callback(ll.llama_free, self.handle)
            batch = ll.llama_batch_ext_init(self.handle)
            assert batch is not None
            self._batch = batch
            resources.callback(ll.llama_batch_ext_free, batch)
            if not model.weights.is_rehearsal:
                pools.enter_context(closing(ThreadPool(self.handle, model.threads, is_mostly_idle=True)))
            self.close = resources.pop_all().close
        # Heads that read the model's KV cache keep no cells, and need only the rows that have logits.
        self.keeps_cells = not ll.llama_get_ctx_other(self.handle)
        ll.llama_set_embeddings_nextn(model.handle, True, not self.keeps_cells)
        # Asked for only the rows that have logits, Qwen's heads give the batch's first rows instead.
        ll.llama_set_embeddings_nextn(self.handle, True, False)

    @property
    def relative_cost(self) -> float:
        """Of one guess, as a share of a pass of the model. 0 until both have been timed."""
        if not self._pass_seconds or not self.model_pass_seconds:
            return 0.0
        return median_low(self._pass_seconds) / self.model_pass_seconds

    def model_rows(self, count: int) -> Rows:
        """The first hidden rows of the model's last pass."""
        pointer = ll.llama_get_embeddings_nextn(self._model.handle)
        return np.ctypeslib.as_array(pointer, (count, self.width)).copy()

    def decode(self, known: Sequence[Step], asked: Sequence[Step] = ()) -> list[Guess]:
        """Add a cell for every step, and guess what follows each asked one."""
        if not self.keeps_cells:
            known = ()
        while len(known) + len(asked) > BATCH_TOKENS:
            self._run(known[:BATCH_TOKENS], ())
            known = known[BATCH_TOKENS:]
        began = time.perf_counter()
        if known or asked:
            self._run(known, asked)
        guesses = [self._guess(len(known) + index) for index in range(len(asked))]
        if asked and len(known) <= _MAX_TIMED_BACKLOG:
            self._pass_seconds.append(time.perf_counter() - began)
        return guesses

    def _open(self, weights: Weights) -> ll.llama_context_p:
        model = self._model
        params = ll.llama_context_default_params()
        params.ctx_type = ll.LLAMA_CONTEXT_TYPE_MTP
        params.ctx_other = model.handle
        params.n_ctx = ll.llama_n_ctx(model.handle)
        params.n_batch = params.n_ubatch = BATCH_TOKENS
        params.n_outputs_max = params.n_seq_max = ll.llama_n_seq_max(model.handle)
        params.kv_unified = True
        params.swa_full = False
        params.n_threads = params.n_threads_batch = model.threads
        params.type_k = params.type_v = KV_TYPES[model.placement.kv_type]
        params.op_offload = model.placement.gpu_layers > 0
        runtime.attend_by_cell_lists(model.lists_cells)
        with runtime.listening() as self.log:
            handle: ll.llama_context_p | None = ll.llama_init_from_model(weights.handle, params)
        if handle is None:
            kind = OutOfMemoryError if self.log.ran_out_of_memory else ModelError
            raise kind(f"Could not start the prediction heads in {weights.path.name}: {self.log.cause}")
        return handle

    def _run(self, known: Sequence[Step], asked: Sequence[Step]) -> None:
        ll.llama_batch_ext_clear(self._batch)
        for step in (*known, *asked):
            index = ll.llama_batch_ext_add_token(self._batch, step.sequence, step.token)
            row = ll.llama_embd(ctypes.cast(step.row.ctypes.data, _FLOATS), 1, self.width)
            ll.llama_batch_ext_set_pos(self._batch, index, ctypes.pointer(ll.llama_pos(step.position)))
            ll.llama_batch_ext_set_embd_state(self._batch, index, row)
            ll.llama_batch_ext_set_output_logits(self._batch, index, index >= len(known))
        if code := ll.llama_process(self.handle, ll.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise RuntimeError(f"The model's prediction heads failed, with code {code}")
        ll.llama_synchronize(self.handle)

    def _guess(self, index: int) -> Guess:
        size = self._model.weights.vocab.size
        logits = np.ctypeslib.as_array(ll.llama_get_logits_ith(self.handle, index), (size,))
        row = np.ctypeslib.as_array(ll.llama_get_embeddings_nextn_ith(self.handle, index), (self.width,))
        token = int(logits.argmax())
        rivals = logits[logits > logits[token] - _NEGLIGIBLE_LOGITS]
        total = float(np.exp(rivals - logits[token]).sum())  # 0 if the heads gave no numbers
        return Guess(token, 1 / total if total else 0.0, row.copy())


def _load_beside(model: Context) -> Weights:
    """All of the file goes where the model's last layer is."""
    path = Path(model.placement.heads)
    layers = read_header(path).layers if model.placement.gpu_layers else 0
    counts = model.placement.layers_by_card
    last_card = max((card for card, count in enumerate(counts) if count), default=None)
    placement = replace(
        model.placement,
        gpu_layers=layers,
        ram_expert_layers=0,
        layers_by_card=tuple(layers if card == last_card else 0 for card in range(len(counts))),
    )
    return Weights(path, placement, extent="rehearsal" if model.weights.is_rehearsal else "whole")
