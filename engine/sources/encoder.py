"""The embedding model for long documents: downloaded from its makers when asked for, then converted here."""

import shutil
from collections.abc import Callable
from pathlib import Path

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
DOWNLOAD_MEGABYTES = 91


def encoder_path(folder: Path) -> Path:
    """It is a GGUF file under another suffix, so that it is not listed among the models that can chat."""
    return folder / "all-MiniLM-L6-v2.encoder"


def fetch_encoder(folder: Path, proceed: Callable[[float], bool]) -> None:
    """`proceed` is told the progress, and cancels by answering False."""
    from engine.sources import bert, hub  # slow to import, and needed once

    download = folder / "encoder.download"
    hub.download(REPOSITORY, bert.FILES, download, proceed)
    bert.convert_bert(download, download / "model.part")
    (download / "model.part").replace(encoder_path(folder))
    shutil.rmtree(download, ignore_errors=True)
