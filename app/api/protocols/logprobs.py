"""Log probabilities, as both of OpenAI's protocols give them."""

from collections.abc import Iterable

from app.api.protocols.codec import Json
from engine.events import Logprob

_IMPOSSIBLE = -9999.0  # JSON has no infinity


def encode_logprobs(tokens: Iterable[Logprob]) -> list[Json]:
    return [_entry(token) | {"top_logprobs": list(map(_entry, token.top))} for token in tokens]


def _entry(token: Logprob) -> Json:
    text = token.piece.decode(errors="replace")
    return {"token": text, "logprob": max(_IMPOSSIBLE, token.logprob), "bytes": list(token.piece)}
