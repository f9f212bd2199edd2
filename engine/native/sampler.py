"""Choosing the next token."""

import ctypes
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

import numpy as np
from llama_cpp import llama_cpp as ll
from numpy.typing import NDArray

from cache.symbols import Symbols
from engine.chat import SamplerSettings, Sampling
from engine.native.context import Logits
from engine.native.dry import Dry
from engine.native.weights import Weights

Sampler = Callable[[Logits], int]

_CANDIDATE = np.dtype(ll.llama_token_data)
SHORTLIST_COLUMNS = 256
_LOWEST_LOGIT = np.finfo(np.float32).min
_NO_PENALTIES = (1, 0, 0)


class TokenFilter(Protocol):
    def allows(self, token: int) -> bool: ...

    def mask(self, logits: Logits) -> None:
        """Set the logits of the tokens that it does not allow to minus infinity."""


@contextmanager
def sampler(
    weights: Weights, chosen: Sampling, seed: int, prompt: Symbols, constraint: TokenFilter | None = None
) -> Iterator[Sampler]:
    """A function that picks each token from its logits. The penalties also see the prompt's end."""
    vocab = weights.vocab
    settings = replace(weights.sampling, **chosen.chosen_settings())
    top_k = settings.top_k if settings.temperature > 0 else 1
    penalties = (settings.repeat_penalty, settings.frequency_penalty, settings.presence_penalty)
    penalty_tokens = 0 if penalties == _NO_PENALTIES else settings.penalty_tokens
    recent = prompt[max(0, len(prompt) - penalty_tokens) :]
    penalized = deque(recent[recent >= 0].tolist(), penalty_tokens)
    dry = Dry(weights, settings, prompt) if Dry.is_wanted(settings) else None

    def choose(logits: Logits) -> int:
        tokens = _contenders(logits, top_k, [*penalized, *dry.suspects()] if dry else penalized)
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        candidates["logit"] = logits[tokens]
        pointer = ctypes.cast(candidates.ctypes.data, ll.llama_token_data_p)
        array = ll.llama_token_data_array(pointer, len(candidates), -1, False)
        ll.llama_sampler_apply(chain, ctypes.pointer(array))
        return int(array.data[array.selected].id)

    def pick(logits: Logits) -> int:
        logits[vocab.suppressed] = -np.inf
        token = choose(logits)
        # A mask takes the whole vocabulary, so it is made only when the model's own choice is refused.
        if constraint and not constraint.allows(token):
            constraint.mask(logits)
            token = choose(logits)
        penalized.append(token)
        if dry:
            dry.record(token)
        ll.llama_sampler_accept(chain, token)
        return token

    penalty_stage = ll.llama_sampler_init_penalties(vocab.size, settings.penalty_tokens, *penalties)
    stages = [penalty_stage, *([dry.stage] if dry else []), *_choosing_stages(settings, seed)]
    chain = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
    try:
        for stage in stages:
            ll.llama_sampler_chain_add(chain, stage)
        for token in penalized:
            ll.llama_sampler_accept(penalty_stage, token)
        yield pick
    finally:
        ll.llama_sampler_free(chain)


def _choosing_stages(sampling: SamplerSettings, seed: int) -> list["ll.llama_sampler_p"]:
    """In llama.cpp's own order. A temperature of 0 always takes the likeliest token, so it has no XTC."""
    if sampling.temperature <= 0:
        return [ll.llama_sampler_init_greedy()]
    return [
        ll.llama_sampler_init_top_k(sampling.top_k),
        ll.llama_sampler_init_top_p(sampling.top_p, 1),
        ll.llama_sampler_init_min_p(sampling.min_p, 1),
        ll.llama_sampler_init_xtc(sampling.xtc_probability, sampling.xtc_threshold, 1, seed),
        ll.llama_sampler_init_temp(sampling.temperature),
        ll.llama_sampler_init_dist(seed),
    ]


def _contenders(logits: Logits, top_k: int, penalized: Collection[int]) -> NDArray[np.intp]:
    """The tokens to choose among. A forbidden one is left out, since DRY can push the others as low."""
    is_shortlist_enough = 0 < top_k <= SHORTLIST_COLUMNS - len(penalized) and len(logits) >= SHORTLIST_COLUMNS
    tokens = shortlist(logits, top_k, penalized) if is_shortlist_enough else np.arange(len(logits))
    allowed = tokens[logits[tokens] != -np.inf]
    return allowed if len(allowed) else np.arange(len(logits))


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
