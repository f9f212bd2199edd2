"""The graphics cards in this computer, whether or not the engine can use them.

Uses the standard library alone, since the launcher asks before anything is installed.
"""

import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_VENDORS = {"10de": "NVIDIA", "1002": "AMD", "8086": "Intel"}
_INTEGRATED_SLOT = "0000:00:02.0"  # where Intel puts its integrated graphics
_WINDOWS_QUERY = "Get-CimInstance Win32_VideoController | ForEach-Object { $_.PNPDeviceID + '|' + $_.Name }"


@dataclass(frozen=True)
class Card:
    vendor: str
    name: str
    cuda: tuple[int, int] = (0, 0)  # the newest CUDA that the driver runs
    capability: float = 0


def find_cards() -> list[Card]:
    """NVIDIA's first. Intel's integrated graphics are left out: they are no faster than the CPU."""
    if sys.platform == "darwin":
        return [Card("Apple", "Apple silicon")] if platform.machine() == "arm64" else []
    nvidia = _nvidia_cards()
    return nvidia + [card for card in _pci_cards() if not (nvidia and card.vendor == "NVIDIA")]


def _nvidia_cards() -> list[Card]:
    version = re.search(r"CUDA (?:UMD )?Version: (\d+)\.(\d+)", _output("nvidia-smi"))
    if version is None:
        return []
    listed = _output("nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader")
    cuda = int(version[1]), int(version[2])
    return [Card("NVIDIA", name, cuda, float(cap)) for name, cap in re.findall(r"(.+), (\d+\.\d+)", listed)]


def _pci_cards(devices: Path = Path("/sys/bus/pci/devices")) -> list[Card]:
    if sys.platform == "win32":
        listed = re.findall(
            r"VEN_(\w{4}).*\|(.+)", _output("powershell", "-NoProfile", "-Command", _WINDOWS_QUERY)
        )
        found = [(_VENDORS.get(id.lower()), name.strip(), "Arc" in name) for id, name in listed]
    else:
        displays = [
            path for path in sorted(devices.glob("*")) if (path / "class").read_text().startswith("0x03")
        ]
        vendors = [_VENDORS.get((path / "vendor").read_text()[2:6]) for path in displays]
        found = [
            (vendor, f"{vendor} graphics card", path.name != _INTEGRATED_SLOT)
            for vendor, path in zip(vendors, displays, strict=True)
        ]
    return [
        Card(vendor, name) for vendor, name, discrete in found if vendor and (discrete or vendor != "Intel")
    ]


def _output(*command: str) -> str:
    no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        done = subprocess.run(command, capture_output=True, timeout=20, creationflags=no_console)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")
