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
from engine.files import QUANTIZATION, is_model, name_of, parts_of
from engine.loading.heads import heads_of
from engine.loading.projectors import projector_of
from engine.native.header import read_header
from engine.sources import ollama


@dataclass(frozen=True)
class LocalModel:
    path: str
    name: str
    source: str
    bytes: int
    quantization: str
    context_tokens: int
    projector: str  # empty if it cannot see
    heads: str = ""  # the file that has its prediction heads, which may be its own
    flaw: ollama.Flaw | None = None


class _LmStudioSettings(msgspec.Struct, rename="camel"):
    downloads_folder: str


def find_models(own_folder: Path, added: Iterable[str]) -> list[LocalModel]:
    """`added` are the user's folders and files. What cannot chat, or cannot be read, is left out."""
    home = Path.home()
    places = [("Branchline", own_folder)]
    places += [("LM Studio", folder) for folder in _lm_studio_folders(home)]
    places += [("Hugging Face cache", Path(constants.HF_HUB_CACHE))]
    # These come last, since a model that has been used is among them, wherever it was found.
    places += [(path.parent.name if path.is_file() else path.name, path) for path in map(Path, added)]
    candidates = [
        (blobs.model, blobs.name, ollama.SOURCE, ModelOptions(projector=str(blobs.projector or "")))
        for blobs in ollama.models(home)
    ]
    candidates += [
        (path, name_of(path), source, ModelOptions()) for source, place in places for path in _files(place)
    ]
    found: dict[Path, LocalModel] = {}
    for path, name, source, options in candidates:
        with suppress(ModelError, OSError):
            if path.resolve() not in found and (model := _describe(path, name, source, options)):
                found[path.resolve()] = model
    return sorted(found.values(), key=lambda model: model.name.casefold())


def _files(place: Path) -> Iterator[Path]:
    is_file = os.path.isfile(place)  # noqa: PTH113  (Path.is_file raises where access is denied)
    for path in [place] if is_file else _models_below(place):
        if path == parts_of(path)[0]:
            yield path


def _models_below(top: Path) -> Iterator[Path]:
    """Links to folders are followed, and each folder is searched once however many lead to it."""
    searched = set()
    for folder, subfolders, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in searched:
            subfolders.clear()
            continue
        searched.add(real)
        yield from (Path(folder, name) for name in names if is_model(name))


def _lm_studio_folders(home: Path) -> Iterator[Path]:
    for base in (home / ".lmstudio", home / ".cache" / "lm-studio"):
        yield base / "models"
        with suppress(OSError, ValueError):
            settings = msgspec.json.decode((base / "settings.json").read_bytes(), type=_LmStudioSettings)
            yield Path(settings.downloads_folder)


def _describe(path: Path, name: str, source: str, options: ModelOptions) -> LocalModel | None:
    header = read_header(path)
    is_draft_head = not any(tensor.startswith("blk.0.") for tensor in header.tensor_bytes)
    if not header.can_chat or (is_draft_head and source != ollama.SOURCE):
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
        str(projector_of(path, options) or ""),
        str(heads_of(path) or ""),
        ollama.flaw_of(path) if source == ollama.SOURCE else None,
    )
