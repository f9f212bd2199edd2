"""What the engine runs on, in words: for the window, and for `branchline doctor`."""

import platform
import sys
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path

from cache.report import size_text
from cache.settings import MIB, total_ram_mib
from engine.events import Hardware, ModelInfo

INSTALL_NOTES = Path(sys.prefix) / "engine-choice.txt"  # written by the launcher


def device_and_memory(hardware: Hardware, model: ModelInfo | None) -> tuple[str, str]:
    if model and model.is_remote:
        return model.device, "Remote: chats leave this computer"
    if hardware.gpus and (model is None or model.footprint.gpu_bytes):
        used = hardware.gpu_bytes - sum(gpu.free_bytes for gpu in hardware.gpus)
        names = ", ".join(gpu.name for gpu in hardware.gpus)
        return names, f"{size_text(used)} of {size_text(hardware.gpu_bytes)} in use"
    ram = size_text(total_ram_mib() * MIB)
    return "CPU", f"{size_text(model.footprint.ram_bytes)} of {ram} RAM" if model else f"{ram} RAM"


def unused_card_advice(hardware: Hardware, model: ModelInfo | None) -> str:
    if model and model.is_remote:
        return ""
    if hardware.unused_card:
        return (
            f"{hardware.unused_card} is not being used: this build of the engine cannot reach it. "
            "Update the card's driver, then start Branchline with `python packaging/launch.py --engine auto`."
        )
    if hardware.gpus and model and not model.footprint.gpu_bytes:
        return "The card is unused: no layers are on it. Free its memory, or set them under Models."
    return ""


def report(hardware: Hardware, model: ModelInfo | None = None) -> str:
    from engine.native.runtime import build_description

    names = ("branchline", "llama-cpp-python", "PySide6-Essentials")
    versions = ", ".join(
        f"{name} {found.version}" for name in names for found in islice(distributions(name=name), 1)
    )
    lines = [
        unused_card_advice(hardware, model),
        f"Device: {', '.join(device_and_memory(hardware, model))}",
        f"System: {platform.platform()}, Python {platform.python_version()}",
        f"Versions: {versions}",
        f"Engine: {build_description().strip()}",
        INSTALL_NOTES.read_text("utf-8").strip() if INSTALL_NOTES.exists() else "",
    ]
    return "\n".join(filter(None, lines))
