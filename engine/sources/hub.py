"""Hugging Face: finding GGUF files, and downloading so that it can be stopped and resumed.

Nothing here runs unless the user asked for it.
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi, constants, errors, get_hf_file_metadata, get_session, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from cache.report import size_text
from engine.errors import CancelledError, EngineError, ModelError
from engine.files import COMPANION, PART, heads_named_for, is_model, is_projector, projectors_named_for

constants.HF_HUB_DISABLE_TELEMETRY = True

SPARE_BYTES = 2**30
_REPOSITORY = re.compile(r"(?:(?:https?://)?(?:huggingface\.co|hf\.co)/)?([\w.-]+/[\w.-]+)(?:[/:?#].*)?")
_SAFE_PART = re.compile(r"[^\\/:*?\"<>|]*[^\\/:*?\"<>|. ]")


@dataclass(frozen=True)
class Offer:
    """One quantization: its parts, then its projector and its heads if the repository has them."""

    repository: str
    name: str
    files: tuple[str, ...]
    bytes: int


def repository_in(text: str) -> str | None:
    """From a name or a link."""
    match = _REPOSITORY.fullmatch(text.strip())
    return match[1] if match else None


def search(query: str) -> list[str]:
    with _explained(query):
        found = HfApi(constants.ENDPOINT).list_models(search=query, filter="gguf", sort="downloads", limit=30)
        return [model.id for model in found]


def offers(repository: str) -> list[Offer]:
    """Smallest first."""
    with _explained(repository):
        listed = (
            HfApi(constants.ENDPOINT).model_info(repository, files_metadata=True, timeout=30).siblings or []
        )
    sizes = {file.rfilename: file.size or 0 for file in listed if file.rfilename.lower().endswith(".gguf")}
    parts_by_model: dict[str, list[str]] = {}
    for name in sorted(sizes):
        if is_model(PurePosixPath(name).name):
            parts_by_model.setdefault(PurePosixPath(PART.sub("", name)).stem, []).append(name)
    model_bytes = {model: sum(sizes[part] for part in parts) for model, parts in parts_by_model.items()}
    found = []
    for model in _whole_models(model_bytes):
        parts = parts_by_model[model]
        files = (*parts, *_projectors_for(parts[0], sizes)[:1], *heads_named_for(parts[0], sizes)[:1])
        found.append(Offer(repository, model, files, sum(sizes[file] for file in files)))
    if not found:
        raise ModelError(f"{repository} has no GGUF model. Look for a repository whose name ends in GGUF.")
    return sorted(found, key=lambda offer: offer.bytes)


def _whole_models(sizes: Mapping[str, int]) -> list[str]:
    """A file that only mentions a companion's kind is one if it is far smaller than the models beside it."""
    plain = [size for name, size in sizes.items() if not COMPANION.search(name)]
    least_bytes = min(plain) / 2 if plain else max(sizes.values(), default=0) / 10
    return [name for name, size in sizes.items() if size >= least_bytes]


def _projectors_for(model: str, names: Collection[str]) -> list[str]:
    """One named for the model, or else any, with 16 bits first. Its header is checked when it is here."""
    others = sorted(filter(is_projector, names), key=lambda name: ("16" not in name, name))
    return projectors_named_for(model, names) or others


def download(
    repository: str, names: Sequence[str], folder: Path, proceed: Callable[[float], bool]
) -> list[Path]:
    """All into one folder. `proceed` is told the progress, and stops the download by answering False."""
    targets = [folder / PurePosixPath(name).name for name in names]
    if not all(_SAFE_PART.fullmatch(PurePosixPath(name).name) for name in names):
        raise ModelError(f"{repository} has a file whose name cannot be used here.")
    with _explained(repository):
        folder.mkdir(parents=True, exist_ok=True)
        jobs = [
            _Job(hf_hub_url(repository, name), target)
            for name, target in zip(names, targets, strict=True)
            if not target.exists()
        ]
        total = sum(job.size for job in jobs)
        done = sum(job.stored for job in jobs)
        if (needed := total - done) and needed + SPARE_BYTES > (free := shutil.disk_usage(folder).free):
            raise ModelError(
                f"The download needs {size_text(needed)}, and {folder} has {size_text(free)} free. "
                "Free some room, or choose another drive under Models, Download."
            )
        for job in jobs:
            for count in job.run():
                done += count
                if not proceed(done / total):
                    raise CancelledError
    return targets


class _Job:
    """huggingface_hub's own download throws a partial file away, so its session is used directly."""

    def __init__(self, url: str, target: Path) -> None:
        metadata = get_hf_file_metadata(url, timeout=30)
        self._url = url
        self._target = target
        self._etag = metadata.etag or ""
        self._partial = target.with_name(
            f"{target.name}.{hashlib.sha256(self._etag.encode()).hexdigest()[:8]}.part"
        )
        self.size = metadata.size or 0
        self.stored = self._partial.stat().st_size if self._partial.exists() else 0

    def run(self) -> Iterator[int]:
        if self.stored < self.size:
            headers = build_hf_headers() | {"Range": f"bytes={self.stored}-", "Accept-Encoding": "identity"}
            with get_session().stream(
                "GET", self._url, headers=headers, follow_redirects=True, timeout=30
            ) as reply:
                reply.raise_for_status()
                with self._partial.open("ab" if reply.status_code == 206 else "wb") as file:
                    for chunk in reply.iter_bytes(2**20):
                        yield file.write(chunk)
        digest = hashlib.sha256()
        with self._partial.open("rb") as stored:
            while chunk := stored.read(2**24):
                digest.update(chunk)
                yield 0
        is_hash = re.fullmatch(r"[0-9a-f]{64}", self._etag)  # as it is for every large file
        if self._partial.stat().st_size != self.size or (is_hash and digest.hexdigest() != self._etag):
            self._partial.unlink()
            raise ModelError(f"{self._target.name} arrived damaged. Download it again.")
        self._partial.replace(self._target)


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except EngineError:
        raise
    except errors.GatedRepoError as error:
        raise ModelError(
            f"{subject} is gated. Accept its terms on huggingface.co, and set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError) as error:
        raise ModelError(
            f"{subject} is not on Hugging Face, or no longer. Search for the model by name."
        ) from error
    except Exception as error:  # the hub's errors and its HTTP client's share no base
        raise ModelError(f"Could not get {subject} from Hugging Face: {error}") from error
