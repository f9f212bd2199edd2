"""Running a model on tokens."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from cache.spans import SPAN_TOKENS
from engine.chat import ModelOptions, Placement
from engine.errors import ModelError, OutOfMemoryError
from engine.files import fingerprint
from engine.native import runtime
from engine.native.cores import performance_cores
from engine.native.threads import ThreadPool
from engine.native.weights import Weights

Logits = NDArray[np.float32]

KV_TYPES = {"f16": ll.GGML_TYPE_F16, "q8_0": ll.GGML_TYPE_Q8_0, "q4_0": ll.GGML_TYPE_Q4_0}
# Stop is heard between batches, so they are small where reading is slow.
_GPU_BATCH = 512
_CPU_BATCH = 256
IMAGE_BATCH = 1024  # some models must read a whole image in one batch
# So many tokens of one pass can have logits. Each takes a mebibyte with a vocabulary of 250,000.
MAX_OUTPUTS = 64


class Run(NamedTuple):
    """The tokens of one sequence in a batch."""

    sequence: int
    position: int
    tokens: Sequence[int]
    outputs: int = 0  # so many of the last tokens get logits


class Context:
    def __init__(
        self, weights: Weights, options: ModelOptions, placement: Placement, lists_cells: bool | None = None
    ) -> None:
        self.weights = weights
        self.placement = placement
        self.size = placement.context
        self.scratch = placement.sequences  # the id after those of the pool
        self.batch_tokens = _GPU_BATCH if placement.gpu_layers else _CPU_BATCH
        self.threads = options.threads or performance_cores().count
        # Lists of cells keep idle chats from slowing a reply down. One sequence is faster without them,
        # because the CPU then shares its attention among the threads more evenly.
        self.lists_cells = placement.sequences > 1 if lists_cells is None else lists_cells
        self.evaluated_tokens = 0
        params = ll.llama_context_default_params()
        params.n_ctx = self.size + SPAN_TOKENS  # a span is grafted whole, then trimmed
        params.n_batch = params.n_ubatch = IMAGE_BATCH if placement.takes_images else self.batch_tokens
        params.n_outputs_max = MAX_OUTPUTS  # or room is kept for the logits of a whole batch
        params.n_seq_max = placement.sequences + 1
        params.kv_unified = True
        params.swa_full = False
        params.n_threads = params.n_threads_batch = self.threads
        params.flash_attn_type = ll.LLAMA_FLASH_ATTN_TYPE_AUTO
        params.type_k = params.type_v = KV_TYPES[placement.kv_type]
        params.op_offload = placement.gpu_layers > 0
        runtime.attend_by_cell_lists(self.lists_cells)
        with runtime.listening() as self.log:
            handle = ll.llama_init_from_model(weights.handle, params)
        if handle is None:
            kind = OutOfMemoryError if self.log.ran_out_of_memory else ModelError
            raise kind(
                f"Could not give {weights.path.name} a context of {self.size:,} tokens: {self.log.cause}"
            )
        batch = ll.llama_batch_ext_init(handle)
        assert batch is not None
        self.handle = handle
        self._batch = batch
        self.is_all_on_card = (
            placement.gpu_layers >= weights.header.layers and not placement.ram_expert_layers
        )
        self._pool = None if weights.is_rehearsal else ThreadPool(handle, self.threads, self.is_all_on_card)
        # Some models switch to other rotary factors once the context is larger than their original one.
        stretched = 0 < weights.header.number("rope.scaling.original_context_length") < params.n_ctx
        self.identity = repr((fingerprint(weights.path), runtime.fingerprint(), placement.kv_type, stretched))

    def decode(self, runs: Sequence[Run]) -> list[list[Logits]]:
        """One pass through the model. Returns each run's rows of logits, which the next pass overwrites."""
        ll.llama_batch_ext_clear(self._batch)
        outputs = [self._add(run) for run in runs]
        if code := ll.llama_process(self.handle, ll.LLAMA_PROCESS_TYPE_DECODE, self._batch):
            raise RuntimeError(f"The model failed while reading, with code {code}")
        ll.llama_synchronize(self.handle)
        self.evaluated_tokens += sum(len(run.tokens) for run in runs)
        return [[self._row(index) for index in indexes] for indexes in outputs]

    @contextmanager
    def leaving_a_core(self) -> Iterator[None]:
        ll.llama_set_n_threads(self.handle, *[max(1, self.threads - 1)] * 2)
        try:
            yield
        finally:
            ll.llama_set_n_threads(self.handle, self.threads, self.threads)

    def close(self) -> None:
        ll.llama_batch_ext_free(self._batch)
        ll.llama_free(self.handle)
        if self._pool:
            self._pool.close()

    def _add(self, run: Run) -> range:
        """Returns the batch's indexes of the tokens that get logits."""
        for position, token in enumerate(run.tokens, run.position):
            index = ll.llama_batch_ext_add_token(self._batch, run.sequence, token)
            ll.llama_batch_ext_set_pos(self._batch, index, ctypes.pointer(ll.llama_pos(position)))
        outputs = range(index + 1 - run.outputs, index + 1)
        for index in outputs:
            ll.llama_batch_ext_set_output_logits(self._batch, index, True)
        return outputs

    def _row(self, index: int) -> Logits:
        pointer = ll.llama_get_logits_ith(self.handle, index)
        return np.ctypeslib.as_array(pointer, (self.weights.vocab.size,))
