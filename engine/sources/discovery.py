"""The models already on this computer, used where they lie."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from gguf import LlamaFileType
from huggingface_hub import constants

from engine.chat import ModelOptions
from engine.errors import ModelError
from engine.files import QUANTIZATION, is_projector, name_of, parts_of, projector_of
from engine.native.header import read_header


@dataclass(frozen=True)
class LocalModel:
    path: str
    name: str
    source: str
    bytes: int
    quantization: str
    context_tokens: int
    projector: str  # empty if it cannot see


class _OllamaLayer(msgspec.Struct, rename="camel"):
    media_type: str
    digest: str


class _OllamaManifest(msgspec.Struct):
    layers: list[_OllamaLayer]


class _LmStudioSettings(msgspec.Struct, rename="camel"):
    downloads_folder: str


def find_models(own_folder: Path, added: Iterable[str]) -> list[LocalModel]:
    """`added` are the user's folders and files. What cannot chat, or cannot be read, is left out."""
    home = Path.home()
    places = [
        ("Branchline", own_folder),
        *(
            (Path(each).parent.name if Path(each).is_file() else Path(each).name, Path(each))
            for each in added
        ),
    ]
    places += [("LM Studio", folder) for folder in _lm_studio_folders(home)]
    places += [("Hugging Face cache", Path(constants.HF_HUB_CACHE))]
    candidates = [
        (path, name_of(path), source, projector_of(path, ModelOptions()))
        for source, place in places
        for path in _files(place)
    ]
    found: dict[Path, LocalModel] = {}
    for path, name, source, projector in [*candidates, *_ollama_models(home)]:
        with suppress(ModelError, OSError):
            if path.resolve() not in found and (model := _describe(path, name, source, projector)):
                found[path.resolve()] = model
    return sorted(found.values(), key=lambda model: model.name.casefold())


def _files(place: Path) -> Iterator[Path]:
    below = (
        Path(folder, name)
        for folder, _, names in os.walk(place)
        for name in names
        if name.lower().endswith(".gguf")
    )
    for path in [place] if os.path.isfile(place) else below:  # noqa: PTH113  (Path.is_file raises where access is denied)
        if not is_projector(path.name) and path == parts_of(path)[0]:
            yield path


def _lm_studio_folders(home: Path) -> Iterator[Path]:
    for base in (home / ".lmstudio", home / ".cache" / "lm-studio"):
        yield base / "models"
        with suppress(OSError, ValueError):
            settings = msgspec.json.decode((base / "settings.json").read_bytes(), type=_LmStudioSettings)
            yield Path(settings.downloads_folder)


def _ollama_models(home: Path) -> Iterator[tuple[Path, str, str, Path | None]]:
    stores = [
        os.environ.get("OLLAMA_MODELS"),
        home / ".ollama" / "models",
        "/usr/share/ollama/.ollama/models",
    ]
    for store in map(Path, filter(None, stores)):
        for folder, _, tags in os.walk(store / "manifests"):
            for tag in tags:
                with suppress(OSError, ValueError, KeyError):
                    layers = msgspec.json.decode(Path(folder, tag).read_bytes(), type=_OllamaManifest).layers
                    blobs = {
                        each.media_type.rpartition(".")[2]: store / "blobs" / each.digest.replace(":", "-")
                        for each in layers
                    }
                    yield blobs["model"], f"{Path(folder).name}:{tag}", "Ollama", blobs.get("projector")


def _describe(path: Path, name: str, source: str, projector: Path | None) -> LocalModel | None:
    header = read_header(path)
    if not header.can_chat:
        return None
    stated = next((kind.name for kind in LlamaFileType if kind == header.values.get("general.file_type")), "")
    named = QUANTIZATION.search(name)
    return LocalModel(
        str(path),
        name,
        source,
        sum(part.stat().st_size for part in parts_of(path)),
        named[1].upper() if named else stated.partition("_")[2],
        header.number("context_length"),
        str(projector or ""),
    )
