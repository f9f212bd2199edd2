"""DRY, the penalty on tokens that would extend a run which has come before."""

import ctypes
import weakref
from array import array

import numpy as np
from llama_cpp import llama_cpp as ll

from cache.symbols import Symbols
from engine.chat import SamplerSettings
from engine.native.weights import Weights

_BREAKERS = (b"\n", b":", b'"', b"*")  # a run ends at these, as in llama.cpp's own programs

Parameters = tuple[float, float, int, int]


class _Prototype:
    """A stage to clone. Making one searches the whole vocabulary, which no first token should wait for."""

    def __init__(self, weights: Weights, parameters: Parameters) -> None:
        vocab = ll.llama_model_get_vocab(weights.handle)
        assert vocab is not None
        breakers = (ctypes.c_char_p * len(_BREAKERS))(*_BREAKERS)
        self.parameters = parameters
        self.stage = ll.llama_sampler_init_dry(vocab, *parameters, breakers, len(breakers))
        weakref.finalize(self, ll.llama_sampler_free, self.stage)


_latest_prototypes: weakref.WeakKeyDictionary[Weights, _Prototype] = weakref.WeakKeyDictionary()


class Dry:
    """llama.cpp's stage, which its chain must free, and a copy of the tokens that the stage has seen."""

    def __init__(self, weights: Weights, settings: SamplerSettings, prompt: Symbols) -> None:
        self._range = settings.dry_penalty_last_n
        allowed_length = max(1, settings.dry_allowed_length)
        parameters = (settings.dry_multiplier, settings.dry_base, allowed_length, self._range)
        if weights not in _latest_prototypes or _latest_prototypes[weights].parameters != parameters:
            _latest_prototypes[weights] = _Prototype(weights, parameters)
        self.stage = ll.llama_sampler_clone(_latest_prototypes[weights].stage)
        recent = prompt[-self._range :]
        self._seen = array("i", recent[recent >= 0].tolist())
        for token in self._seen:
            ll.llama_sampler_accept(self.stage, token)

    @staticmethod
    def is_wanted(settings: SamplerSettings) -> bool:
        return settings.dry_multiplier > 0 and settings.dry_base >= 1 and settings.dry_penalty_last_n > 0

    def record(self, token: int) -> None:
        """Call this for each token that the chain accepts."""
        self._seen.append(token)

    def suspects(self) -> list[int]:
        """The only tokens that the stage can penalize now: those that have followed the latest one before."""
        recent = np.asarray(self._seen[-self._range :])
        followers = recent[1:][recent[:-1] == recent[-1:]]
        return list(set(followers.tolist()))
