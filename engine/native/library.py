"""The native library as a whole: its log, its devices, its fingerprint."""

import ctypes
import logging
import sys
from collections import deque
from functools import cache
from pathlib import Path

from llama_cpp import llama_cpp as ll
from xxhash import xxh3_128

_LOG_ERROR = 4
_GPU_TYPES = (1, 2)  # discrete and integrated

log = logging.getLogger(__name__)
recent_errors: deque[str] = deque(maxlen=8)


def _on_log(level: int, text: bytes, _: object) -> None:
    if level == _LOG_ERROR:
        recent_errors.append(text.decode(errors="replace").strip())
        log.info("llama.cpp: %s", recent_errors[-1])


_log_callback = ll.llama_log_callback(_on_log)


@cache
def start() -> None:
    ll.llama_log_set(_log_callback, ctypes.c_void_p())
    ll.llama_backend_init()


def gpu_names() -> list[str]:
    # llama_cpp._ggml would load a second copy of ggml. Windows alone finds no symbol through a dependent.
    ggml, base = (
        (ctypes.CDLL("ggml"), ctypes.CDLL("ggml-base")) if sys.platform == "win32" else (ll._lib,) * 2
    )
    ggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    base.ggml_backend_dev_description.restype = ctypes.c_char_p
    devices = (
        ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        for index in range(ggml.ggml_backend_dev_count())
    )
    gpus = (device for device in devices if base.ggml_backend_dev_type(device) in _GPU_TYPES)
    return [base.ggml_backend_dev_description(gpu).decode() for gpu in gpus]


@cache
def fingerprint() -> str:
    """Saved states carry no version, and the package's version does not tell builds apart."""
    library = Path(ll._lib._name)
    digest = xxh3_128(library.read_bytes())
    digest.update(
        repr(sorted((path.name, path.stat().st_size) for path in library.parent.glob("*ggml*"))).encode()
    )
    return digest.hexdigest()
