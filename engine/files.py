"""GGUF files on disk: their parts, their companions, and telling one from another."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from xxhash import xxh3_128

from engine.errors import ModelError

PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)
QUANTIZATION = re.compile(
    r"(?<![a-z0-9])((?:UD-)?(?:[IT]?Q\d\w*|BF16|F16|F32|MXFP4\w*))(?![a-z0-9])", re.IGNORECASE
)
# Repositories also hold heads and importance matrices. A whole model may have these words in its name.
COMPANION = re.compile(r"(?<![a-z0-9])(mtp|eagle3|dflash|dspark|imatrix)(?![a-z0-9])", re.IGNORECASE)
_SAMPLES = 16
_SAMPLE_BYTES = 2**16


def parts_of(path: Path) -> list[Path]:
    """Any part of a split model stands for all of them."""
    if (match := PART.search(path.name)) is None:
        return [path]
    numbers = range(1, int(match[2]) + 1)
    return [path.with_name(PART.sub(f"-{number:05}-of-{match[2]}", path.name)) for number in numbers]


def name_of(path: Path) -> str:
    return Path(PART.sub("", path.name)).stem


def is_projector(name: str) -> bool:
    return "mmproj" in name.lower()


def is_model(name: str) -> bool:
    """As far as a file's name tells. That of a companion usually begins with its kind."""
    return name.lower().endswith(".gguf") and not is_projector(name) and not COMPANION.match(name)


def is_heads(name: str) -> bool:
    return PurePosixPath(name).name.lower().startswith("mtp-")


def projectors_named_for(model: str, names: Iterable[str]) -> list[str]:
    """The closest name comes first, and 16 bits before 32."""
    projectors = sorted(filter(is_projector, names), key=lambda name: ("16" not in name, "32" in name, name))
    return _named_for(model, projectors)


def heads_named_for(model: str, sizes: Mapping[str, int]) -> list[str]:
    """The closest name comes first, and then the smallest file: coarser heads change no reply."""
    return _named_for(model, sorted(filter(is_heads, sizes), key=lambda name: (sizes[name], name)))


def check_file(path: Path) -> None:
    for part in parts_of(path):
        try:
            with part.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise ModelError(f"Could not open {part}: {error.strerror}.") from error
        if magic != b"GGUF":
            raise ModelError(f"{part.name} is {'not a GGUF file' if magic else 'empty'}.")


def fingerprint(path: Path) -> str:
    """Tells a replaced file from the old one, and survives a move, without reading gigabytes."""
    digest = xxh3_128()
    for part in parts_of(path):
        status = part.stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        with part.open("rb") as file:
            for index in range(_SAMPLES):
                file.seek(status.st_size * index // _SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def _named_for(model: str, names: Iterable[str]) -> list[str]:
    """Those whose name has no word that the model's lacks, the closest first and otherwise in their order."""
    wanted = _words(model)
    return sorted((name for name in names if _words(name) <= wanted), key=lambda name: -len(_words(name)))


def _words(name: str) -> set[str]:
    stem = QUANTIZATION.sub("", PurePosixPath(name).stem)
    return set(re.findall(r"[a-z0-9]+", stem.lower())) - {"mmproj", "model", "mtp", "assistant"}
