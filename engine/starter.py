"""The tiny model offered for trying the app: downloaded from its makers, then converted here."""

import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.errors import CancelledError, ModelError

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILE_NAME = "SmolLM2-135M-Instruct (starter).gguf"

_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def ensure_starter(folder: Path, proceed: Callable[[str, float], bool]) -> Path:
    """`proceed` is told the progress, and cancels by answering False. Offline once the file is there."""
    target, download = folder / FILE_NAME, folder / "starter.download"

    def report(label: str, fraction: float) -> None:
        if not proceed(label, fraction):
            raise CancelledError

    if not target.exists():
        from engine.convert import convert_smollm  # slow to import, and needed once

        _download(download, lambda fraction: report("Downloading the starter model", fraction))
        converted = download / "model.gguf"
        convert_smollm(download, converted, lambda fraction: report("Converting the starter model", fraction))
        converted.replace(target)
        shutil.rmtree(download, ignore_errors=True)
    return target


def _download(folder: Path, report: Callable[[float], None]) -> None:
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # its downloads cannot be cancelled from a progress report

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(file=io.StringIO(), **options)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(self.n / self.total if self.total and name == _FILES[-1] else 0)

    report(0)
    for name in _FILES:
        try:
            hf_hub_download(REPOSITORY, name, local_dir=folder, token=False, tqdm_class=Bar)
        except CancelledError:
            raise
        except Exception as error:  # the hub's errors and its HTTP client's share no base
            raise ModelError(f"Could not download the starter model from huggingface.co: {error}") from error
