"""The performance cores. Threads work in lockstep, so one on an efficiency core slows them all."""

import ctypes
import struct
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

# The start of Windows' SYSTEM_CPU_SET_INFORMATION: its size, then after two fields that do not matter here
# the processor group, the logical processor, its core and, two fields on, the efficiency class.
_CPU_SET = struct.Struct("<I8xHBB2xB")


@dataclass(frozen=True)
class Cores:
    count: int  # of physical cores
    cpus: frozenset[int] = frozenset()  # their logical processors; empty if any will do


@cache
def performance_cores() -> Cores:
    if sys.platform == "win32":
        found = hybrid_cores_on_windows(_cpu_sets())
    elif sys.platform == "darwin":
        count = subprocess.run(
            ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"], capture_output=True
        ).stdout
        found = Cores(int(count)) if count.strip() else None
    else:
        found = hybrid_cores_on_linux(Path("/sys/devices"))
    return found or Cores(psutil.cpu_count(logical=False) or 4)


def hybrid_cores_on_linux(devices: Path) -> Cores | None:
    """None if the cores are all of one kind. The kernel has this list only for a hybrid Intel processor."""
    try:
        cpus = _cpu_list(devices / "cpu_core" / "cpus")
        siblings = {_cpu_list(devices / f"system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in cpus}
    except (OSError, ValueError):
        return None
    return Cores(len(siblings), cpus)


def hybrid_cores_on_windows(cpu_sets: bytes) -> Cores | None:
    """None if the cores are all of one kind. A higher efficiency class is a faster core."""
    processors = []
    offset = 0
    while offset < len(cpu_sets):
        size, group, cpu, core, efficiency_class = _CPU_SET.unpack_from(cpu_sets, offset)
        processors.append((efficiency_class, (group, core), 64 * group + cpu))
        offset += size
    classes = {efficiency_class for efficiency_class, _, _ in processors}
    if len(classes) < 2:
        return None
    fastest = {cpu: core for efficiency_class, core, cpu in processors if efficiency_class == max(classes)}
    return Cores(len(set(fastest.values())), frozenset(fastest))


def _cpu_list(path: Path) -> frozenset[int]:
    """From the kernel's form, such as 0-7,16."""
    ranges = [[int(end) for end in part.split("-")] for part in path.read_text().split(",")]
    return frozenset(cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1))


def _cpu_sets() -> bytes:
    ask = ctypes.CDLL("kernel32").GetSystemCpuSetInformation
    size = ctypes.c_ulong()
    ask(None, 0, ctypes.byref(size), None, 0)
    buffer = ctypes.create_string_buffer(size.value)
    return buffer.raw if ask(buffer, size, ctypes.byref(size), None, 0) & 0xFF else b""
