"""Choosing the next token."""

import ctypes
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from cache.symbols import Symbols
from engine.chat import SamplerSettings, Sampling
from engine.native.context import Context

_CANDIDATE = np.dtype(ll.llama_token_data)
_COLUMNS = 256
_NO_PENALTIES = (1, 0, 0)


@contextmanager
def sampler(context: Context, chosen: Sampling, seed: int, prompt: Symbols) -> Iterator[Callable[[], int]]:
    """A function that picks from the context's last logits. The penalties also see the prompt's end."""
    vocab = context.weights.vocab
    settings = replace(context.weights.sampling, **chosen.chosen_settings())
    top_k = settings.top_k if settings.temperature > 0 else 1
    penalties = (settings.repeat_penalty, settings.frequency_penalty, settings.presence_penalty)
    recent = prompt[max(0, len(prompt) - settings.penalty_tokens) :]
    penalized = deque(recent[recent >= 0].tolist(), settings.penalty_tokens)
    is_shortlist_enough = 0 < top_k <= _COLUMNS - settings.penalty_tokens and vocab.size >= _COLUMNS

    def pick() -> int:
        if len(vocab.suppressed):
            context.logits_in_place()[vocab.suppressed] = -np.inf
        if penalties != _NO_PENALTIES and is_shortlist_enough:
            return pick_from_shortlist()
        return int(ll.llama_sampler_sample(chain, context.handle, -1))

    def pick_from_shortlist() -> int:
        """llama.cpp would look up every token's penalty, which takes a millisecond for 250,000."""
        candidates = _shortlist(context.logits_in_place(), top_k, penalized)
        array = ll.llama_token_data_array(
            candidates.ctypes.data_as(ll.llama_token_data_p), len(candidates), -1, False
        )
        ll.llama_sampler_apply(chain, ctypes.pointer(array))
        token = int(candidates["id"][array.selected])
        penalized.append(token)
        ll.llama_sampler_accept(chain, token)
        return token

    stages = [
        ll.llama_sampler_init_penalties(vocab.size, settings.penalty_tokens, *penalties),
        *_choosing_stages(settings, seed),
    ]
    chain = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
    try:
        for stage in stages:
            ll.llama_sampler_chain_add(chain, stage)
        for token in penalized:
            ll.llama_sampler_accept(chain, token)
        yield pick
    finally:
        ll.llama_sampler_free(chain)


def _choosing_stages(sampling: SamplerSettings, seed: int) -> list["ll.llama_sampler_p"]:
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
