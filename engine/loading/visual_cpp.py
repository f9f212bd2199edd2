"""Microsoft's C++ runtime, which the engine needs on Windows. The launcher asks, so this imports little."""

import ctypes
import sys

_LIBRARIES = ("msvcp140.dll", "vcruntime140_1.dll", "vcomp140.dll")


def missing_runtime_advice() -> str:
    """Empty if nothing is missing. Not every build needs it all, so ask only after one failed to load."""
    missing = [name for name in _LIBRARIES if not _loads(name)] if sys.platform == "win32" else []
    if not missing:
        return ""
    return (
        f"The Microsoft Visual C++ runtime is missing ({', '.join(missing)}). "
        "Install it from https://aka.ms/vs/17/release/vc_redist.x64.exe, and start Branchline again."
    )


def _loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
