"""The tiny model offered for trying the app: downloaded from its makers, then converted here."""

import shutil
from collections.abc import Callable
from pathlib import Path

from engine.errors import CancelledError

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILE_NAME = "SmolLM2-135M-Instruct (starter).gguf"

_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def ensure_starter(folder: Path, proceed: Callable[[str, float], bool]) -> Path:
    """`proceed` is told the progress, and cancels by answering False. Offline once the file is there."""
    target = folder / FILE_NAME
    download = folder / "starter.download"

    def converting(fraction: float) -> None:
        if not proceed("Converting the starter model", fraction):
            raise CancelledError

    if not target.exists():
        from engine.sources import convert, hub  # slow to import, and needed once

        hub.download(
            REPOSITORY, _FILES, download, lambda done: proceed("Downloading the starter model", done)
        )
        convert.convert_smollm(download, download / "model.part", converting)
        (download / "model.part").replace(target)
        shutil.rmtree(download, ignore_errors=True)
    return target
