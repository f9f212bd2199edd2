"""The native library as a whole: its log, its devices, its fingerprint."""

import ctypes
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from llama_cpp import llama_cpp as ll
from xxhash import xxh3_128

from engine.events import Gpu

_LOG_ERROR = 4
_DISCRETE = 1
_INTEGRATED = 2

log = logging.getLogger(__name__)
_listeners = threading.local()


@dataclass
class Log:
    """What llama.cpp said during one call. It has no other way to give a cause or a size."""

    lines: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def cause(self) -> str:
        return self.errors[0].rpartition("error loading model: ")[2] if self.errors else "no reason given"

    @property
    def ran_out_of_memory(self) -> bool:
        return any("alloc" in error.lower() or "memory" in error.lower() for error in self.errors)


@contextmanager
def listening() -> Iterator[Log]:
    start()
    heard = _listeners.log = Log()
    try:
        yield heard
    finally:
        _listeners.log = None


def _on_log(level: int, text: bytes, _: object) -> None:
    line = text.decode(errors="replace").strip()
    if level == _LOG_ERROR:
        log.info("llama.cpp: %s", line)
    if heard := getattr(_listeners, "log", None):
        heard.lines.append(line)
        heard.errors += [line] * (level == _LOG_ERROR)


log_callback = ll.llama_log_callback(_on_log)
_on_abort = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(
    lambda why: log.critical("llama.cpp aborts: %s", why.decode(errors="replace"))
)


@cache
def start() -> None:
    ll.llama_log_set(log_callback, ctypes.c_void_p())
    ggml("ggml_set_abort_callback", None, ctypes.c_void_p)(_on_abort)
    ll.llama_backend_init()


def attend_by_cell_lists(is_on: bool) -> None:
    """Whether the next context that is made attends to each sequence's own cells, or masks all the others.

    llama.cpp has no parameter for this. It reads the variable as it makes a context.
    """
    if is_on:
        os.environ.pop("LLAMA_KV_ROWS_DISABLE", None)
    else:
        os.environ["LLAMA_KV_ROWS_DISABLE"] = "1"


@cache
def ggml(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the copy of ggml that llama.cpp uses; llama_cpp._ggml would load a second one."""
    # Windows alone finds no symbol through a library that depends on it.
    libraries = [ctypes.CDLL("ggml"), ctypes.CDLL("ggml-base")] if sys.platform == "win32" else [ll._lib]
    runtime = next(runtime for runtime in libraries if hasattr(runtime, name))
    return ctypes.CFUNCTYPE(result, *parameters)((name, runtime))


@cache
def llama(name: str, result: Any, *parameters: Any) -> Any:
    """A function of llama.h that the bindings leave out."""
    return ctypes.CFUNCTYPE(result, *parameters)((name, ll._lib))


@cache
def devices() -> tuple[int, ...]:
    """The handles of the GPUs that llama.cpp will use: the discrete ones or, without any, the integrated."""
    start()
    count = ggml("ggml_backend_dev_count", ctypes.c_size_t)()
    handles = list(map(ggml("ggml_backend_dev_get", ctypes.c_void_p, ctypes.c_size_t), range(count)))
    kind_of = ggml("ggml_backend_dev_type", ctypes.c_int, ctypes.c_void_p)
    discrete = tuple(handle for handle in handles if kind_of(handle) == _DISCRETE)
    return discrete or tuple(handle for handle in handles if kind_of(handle) == _INTEGRATED)


def device_labels() -> list[str]:
    """What the log calls each of them, such as CUDA0."""
    label_of = ggml("ggml_backend_dev_name", ctypes.c_char_p, ctypes.c_void_p)
    return [label_of(device).decode() for device in devices()]


def gpus() -> tuple[Gpu, ...]:
    return tuple(map(_describe, devices()))


def _describe(device: int) -> Gpu:
    free = ctypes.c_size_t()
    total = ctypes.c_size_t()
    ggml("ggml_backend_dev_memory", None, *[ctypes.c_void_p] * 3)(
        device, ctypes.byref(free), ctypes.byref(total)
    )
    name = ggml("ggml_backend_dev_description", ctypes.c_char_p, ctypes.c_void_p)(device).decode()
    return Gpu(name, free.value, total.value)


def build_description() -> str:
    start()
    return str(ll.llama_print_system_info().decode())


@cache
def fingerprint() -> str:
    """Saved states carry no version, and the package's version does not tell builds apart."""
    runtime = Path(ll._lib._name)
    sizes = sorted((path.name, path.stat().st_size) for path in runtime.parent.glob("*ggml*"))
    return xxh3_128(runtime.read_bytes() + repr(sizes).encode()).hexdigest()
