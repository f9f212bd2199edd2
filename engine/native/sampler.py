"""Choosing the next token."""

import ctypes
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from engine.chat import Sampling
from engine.native.context import Context

PENALTY_TOKENS = 64

_CANDIDATE = np.dtype(ll.llama_token_data)
_COLUMNS = 256
_NO_PENALTIES = (1, 0, 0)


@contextmanager
def sampler(
    context: Context, sampling: Sampling, seed: int, recent: Sequence[int]
) -> Iterator[Callable[[], int]]:
    """A function that picks from the context's last logits. The penalties also see the `recent` tokens."""
    size, top_k = context.weights.vocab.size, sampling.top_k if sampling.temperature > 0 else 1
    penalties = (sampling.repeat_penalty, sampling.frequency_penalty, sampling.presence_penalty)
    penalized = deque(recent, PENALTY_TOKENS)

    def pick_from_shortlist() -> int:
        """llama.cpp would look up every token's penalty, which takes a millisecond for 250,000."""
        candidates = _shortlist(context.logits(), top_k, penalized)
        array = ll.llama_token_data_array(
            candidates.ctypes.data_as(ll.llama_token_data_p), len(candidates), -1, False
        )
        ll.llama_sampler_apply(chain, ctypes.pointer(array))
        penalized.append(int(candidates["id"][array.selected]))
        ll.llama_sampler_accept(chain, penalized[-1])
        return penalized[-1]

    stages = [
        ll.llama_sampler_init_penalties(size, PENALTY_TOKENS, *penalties),
        *_choosing_stages(sampling, seed),
    ]
    chain = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
    try:
        for stage in stages:
            ll.llama_sampler_chain_add(chain, stage)
        for token in recent:
            ll.llama_sampler_accept(chain, token)
        if penalties != _NO_PENALTIES and 0 < top_k <= _COLUMNS - PENALTY_TOKENS and size >= _COLUMNS:
            yield pick_from_shortlist
        else:
            yield lambda: ll.llama_sampler_sample(chain, context.handle, -1)
    finally:
        ll.llama_sampler_free(chain)


def _choosing_stages(sampling: Sampling, seed: int) -> list["ll.llama_sampler_p"]:
    if sampling.temperature <= 0:
        return [ll.llama_sampler_init_greedy()]
    return [
        ll.llama_sampler_init_top_k(sampling.top_k),
        ll.llama_sampler_init_top_p(sampling.top_p, 1),
        ll.llama_sampler_init_min_p(sampling.min_p, 1),
        ll.llama_sampler_init_temp(sampling.temperature),
        ll.llama_sampler_init_dist(seed),
    ]


def _shortlist(logits: NDArray[np.float32], top_k: int, penalized: Collection[int]) -> NDArray[np.void]:
    """Every token that may be among the best `top_k` once the penalties have moved some, and a few more."""
    rank = top_k + len(penalized)
    column_bests = logits[: len(logits) // _COLUMNS * _COLUMNS].reshape(-1, _COLUMNS).max(axis=0)
    is_out = logits < np.partition(column_bests, -rank)[-rank]  # `rank` columns have one that good
    is_out[list(penalized)] = False
    tokens = np.flatnonzero(~is_out)
    candidates = np.zeros(len(tokens), _CANDIDATE)
    candidates["id"], candidates["logit"] = tokens, logits[tokens]
    return candidates
