"""The sampling that a model's makers recommend, as its file states it."""

from dataclasses import replace
from typing import Any

from engine.chat import SamplerSettings
from engine.native.header import Header

# The key under general.sampling, then our name for it and the range in which it makes sense.
_KEYS = {
    "temp": ("temperature", 0, 100),
    "top_k": ("top_k", 0, 2**31 - 1),
    "top_p": ("top_p", 0, 1),
    "min_p": ("min_p", 0, 1),
    "penalty_repeat": ("repeat_penalty", 0.01, 100),
    "penalty_last_n": ("penalty_tokens", 0, 2**16),
    "xtc_probability": ("xtc_probability", 0, 1),
    "xtc_threshold": ("xtc_threshold", 0, 1),
}


def recommended_sampling(header: Header) -> SamplerSettings:
    """Our own defaults stand for what the file leaves out."""
    defaults = SamplerSettings()
    stated: dict[str, Any] = {}
    for key, (name, least, most) in _KEYS.items():
        value = header.values.get(f"general.sampling.{key}")
        if key == "top_k" and isinstance(value, int):
            value = max(0, value)  # some write -1 for off
        if isinstance(value, int | float) and least <= value <= most:
            kind = type(getattr(defaults, name))
            stated[name] = kind(round(value, 6))  # a 32-bit 0.6 reads as 0.6000000238
    return replace(defaults, **stated)
