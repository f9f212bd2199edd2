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
from engine.native.context import Logits
from engine.native.weights import Weights

Sampler = Callable[[Logits], int]

_CANDIDATE = np.dtype(ll.llama_token_data)
SHORTLIST_COLUMNS = 256
_LOWEST_LOGIT = np.finfo(np.float32).min
_NO_PENALTIES = (1, 0, 0)


@contextmanager
def sampler(weights: Weights, chosen: Sampling, seed: int, prompt: Symbols) -> Iterator[Sampler]:
    """A function that picks each token from its logits. The penalties also see the prompt's end."""
    vocab = weights.vocab
    settings = replace(weights.sampling, **chosen.chosen_settings())
    top_k = settings.top_k if settings.temperature > 0 else 1
    penalties = (settings.repeat_penalty, settings.frequency_penalty, settings.presence_penalty)
    penalty_tokens = 0 if penalties == _NO_PENALTIES else settings.penalty_tokens
    recent = prompt[max(0, len(prompt) - penalty_tokens) :]
    penalized = deque(recent[recent >= 0].tolist(), penalty_tokens)
    is_shortlist_enough = 0 < top_k <= SHORTLIST_COLUMNS - penalty_tokens and vocab.size >= SHORTLIST_COLUMNS

    def pick(logits: Logits) -> int:
        logits[vocab.suppressed] = -np.inf
        tokens = shortlist(logits, top_k, penalized) if is_shortlist_enough else np.arange(vocab.size)
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        candidates["logit"] = logits[tokens] if is_shortlist_enough else logits
        pointer = ctypes.cast(candidates.ctypes.data, ll.llama_token_data_p)
        array = ll.llama_token_data_array(pointer, len(candidates), -1, False)
        ll.llama_sampler_apply(chain, ctypes.pointer(array))
        token = int(array.data[array.selected].id)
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


def shortlist(logits: Logits, top_k: int, penalized: Collection[int]) -> NDArray[np.intp]:
    """Every token that may be among the best `top_k` once the penalties have moved some, and a few more.

    llama.cpp would go through the whole vocabulary, which takes a millisecond for 250,000 tokens.
    """
    rank = top_k + len(penalized)
    whole_rows = len(logits) // SHORTLIST_COLUMNS
    column_bests = logits[: whole_rows * SHORTLIST_COLUMNS].reshape(whole_rows, -1).max(axis=0)
    threshold = np.partition(column_bests, -rank)[-rank]  # `rank` columns have one that good
    is_out = logits < max(threshold, _LOWEST_LOGIT)  # a constraint may leave fewer tokens than that
    is_out[list(penalized)] = False
    return np.flatnonzero(~is_out)
