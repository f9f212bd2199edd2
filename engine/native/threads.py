"""A context's worker threads. Without a pool, a build that lacks OpenMP makes them anew for each token."""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_uint32, c_void_p
from typing import Any

from llama_cpp import llama_cpp as ll

from engine.native import runtime
from engine.native.cores import performance_cores

_MAX_CPUS = 512
_CPU_DEVICE = 0
# A worker spins for a few milliseconds before it sleeps, which bridges the gap between two tokens. ggml's
# default is fifty times that, and would keep the cores from the window long after a reply.
_BRIEF_POLLING = 1


class _Params(ctypes.Structure):
    _fields_ = (
        ("cpumask", c_bool * _MAX_CPUS),
        ("n_threads", c_int),
        ("prio", c_int),
        ("poll", c_uint32),
        ("strict_cpu", c_bool),
        ("paused", c_bool),
    )


class ThreadPool:
    """It must be closed after its context."""

    def __init__(self, context: ll.llama_context_p, threads: int, is_mostly_idle: bool) -> None:
        params = _Params()
        runtime.ggml("ggml_threadpool_params_init", None, c_void_p, c_int)(ctypes.byref(params), threads)
        params.poll = 0 if is_mostly_idle else _BRIEF_POLLING
        cores = performance_cores()
        if threads <= len(cores.cpus):
            for cpu in cores.cpus & set(range(_MAX_CPUS)):
                params.cpumask[cpu] = True
        self._handle = _cpu_function("ggml_threadpool_new", c_void_p)(ctypes.byref(params))
        attach = runtime.llama("llama_attach_threadpool", None, c_void_p, c_void_p, c_void_p)
        attach(context, self._handle, self._handle)

    def close(self) -> None:
        _cpu_function("ggml_threadpool_free", None)(self._handle)


def _cpu_function(name: str, result: Any) -> Any:
    """The CPU backend may be a library of its own, so its functions are asked of its registry."""
    device = runtime.ggml("ggml_backend_dev_by_type", c_void_p, c_int)(_CPU_DEVICE)
    registry = runtime.ggml("ggml_backend_dev_backend_reg", c_void_p, c_void_p)(device)
    find = runtime.ggml("ggml_backend_reg_get_proc_address", c_void_p, c_void_p, c_char_p)
    return ctypes.CFUNCTYPE(result, c_void_p)(find(registry, name.encode()))
