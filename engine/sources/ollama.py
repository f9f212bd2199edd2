"""Ollama's store. Ollama changes llama.cpp and keeps templates apart, so some files suit only itself."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from engine.chat import Placement
from engine.errors import ModelError
from engine.native.header import read_header
from engine.native.weights import Weights

SOURCE = "Ollama"


@dataclass(frozen=True)
class Blobs:
    name: str
    model: Path
    projector: Path | None


@dataclass(frozen=True)
class Flaw:
    summary: str
    explanation: str
    can_load: bool


class _Layer(msgspec.Struct, rename="camel"):
    media_type: str
    digest: str


class _Manifest(msgspec.Struct):
    layers: list[_Layer]


def models(home: Path) -> Iterator[Blobs]:
    stores = [
        os.environ.get("OLLAMA_MODELS"),
        home / ".ollama" / "models",
        "/usr/share/ollama/.ollama/models",
    ]
    for store in map(Path, filter(None, stores)):
        for folder, _, tags in os.walk(store / "manifests"):
            for tag in tags:
                with suppress(OSError, ValueError, KeyError):
                    manifest = msgspec.json.decode(Path(folder, tag).read_bytes(), type=_Manifest)
                    files = {
                        layer.media_type.rpartition(".")[2]: store / "blobs" / layer.digest.replace(":", "-")
                        for layer in manifest.layers
                    }
                    yield Blobs(f"{Path(folder).name}:{tag}", files["model"], files.get("projector"))


@lru_cache(256)
def flaw_of(blob: Path) -> Flaw | None:
    """Found by rehearsing the load. A blob is named after its content, so the answer holds."""
    try:
        Weights(blob, Placement(0, gpu_layers=0), extent="rehearsal").close()
    except ModelError as error:
        cause = str(error).partition(f"{blob.name}: ")[2] or str(error)
        explanation = f"This file is in a form that only Ollama loads ({cause}). Download a standard one."
        return Flaw("only Ollama loads it", explanation, can_load=False)
    if not read_header(blob).template:
        explanation = (
            "Ollama keeps this model's chat template outside the file, and without it the model may answer "
            "badly. Download a standard file, or paste its template below."
        )
        return Flaw("no chat template", explanation, can_load=True)
    return None
