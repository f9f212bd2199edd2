"""The one part that touches llama.cpp. Importing it readies the process for loading the library."""

import contextlib
import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def _forget_removed_toolkits() -> None:
    """The bindings fail to import if one of these variables names a folder that is gone."""
    for variable in ("CUDA_PATH", "HIP_PATH"):
        toolkit = os.environ.get(variable)
        if toolkit is not None and not all((Path(toolkit) / part).is_dir() for part in ("bin", "lib")):
            del os.environ[variable]


def _find_cuda() -> None:
    """The makers' CUDA builds need NVIDIA's runtime, which the launcher installs as Python packages."""
    spec = find_spec("nvidia")
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []
    for name in ("cudart", "cublasLt", "cublas"):
        pattern = f"{name}64_*.dll" if sys.platform == "win32" else f"lib{name}.so.*"
        for runtime in (file for folder in folders for file in folder.rglob(pattern)):
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(runtime), ctypes.RTLD_GLOBAL)


_forget_removed_toolkits()
_find_cuda()
