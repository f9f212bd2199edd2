"""Choosing the next token."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llama_cpp import llama_cpp as ll

from engine.chat import Sampling
from engine.native.context import Context

PENALTY_TOKENS = 64


@contextmanager
def sampler(
    context: Context, sampling: Sampling, seed: int, recent: Sequence[int]
) -> Iterator[Callable[[], int]]:
    """A function that picks from the context's last logits. The penalties also see the `recent` tokens."""
    penalties = (sampling.repeat_penalty, sampling.frequency_penalty, sampling.presence_penalty)
    stages = [ll.llama_sampler_init_penalties(context.weights.vocab.size, PENALTY_TOKENS, *penalties)]
    if sampling.temperature > 0:
        stages += [
            ll.llama_sampler_init_top_k(sampling.top_k),
            ll.llama_sampler_init_top_p(sampling.top_p, 1),
            ll.llama_sampler_init_min_p(sampling.min_p, 1),
            ll.llama_sampler_init_temp(sampling.temperature),
            ll.llama_sampler_init_dist(seed),
        ]
    else:
        stages.append(ll.llama_sampler_init_greedy())
    chain = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
    try:
        for stage in stages:
            ll.llama_sampler_chain_add(chain, stage)
        for token in recent:
            ll.llama_sampler_accept(chain, token)
        yield lambda: ll.llama_sampler_sample(chain, context.handle, -1)
    finally:
        ll.llama_sampler_free(chain)
