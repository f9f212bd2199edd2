"""Listing the files of a folder that the user may want to attach."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from app.documents.document import Request, request_for
from app.documents.doubts import doubt_about
from app.documents.formats import is_document
from app.documents.ignoring import Ignoring
from engine.errors import CancelledError, RefusedError

MAX_LISTED = 10_000  # files and folders that are not ignored
MAX_ATTACHED = 1000

_BYTES_PER_TOKEN = 3.5  # between code and prose
_TOKENS_AROUND_FILE = 15  # its name, and the tags that hold it


@dataclass(frozen=True)
class FolderFile:
    path: Path
    name: str  # its path from the folder's parent, with forward slashes
    size: int
    modified: float
    doubt: str  # why it is not ticked at first

    @property
    def rough_tokens(self) -> int | None:
        """None for a format whose size says little about its text."""
        return None if is_document(self.name) else round(self.size / _BYTES_PER_TOKEN) + _TOKENS_AROUND_FILE


@dataclass
class FolderListing:
    files: list[FolderFile] = field(default_factory=list)
    ignored_count: int = 0  # of files and whole folders
    unreadable: list[str] = field(default_factory=list)  # the names of folders


def list_folder(root: Path, stop: Event) -> FolderListing:
    """No file is opened until the folder is known to be within the limit."""
    root = root.resolve()
    listing = FolderListing()
    for path in list(_walk(root, listing, stop)):
        if stop.is_set():
            raise CancelledError
        try:
            status = path.stat()
        except OSError:  # it has gone meanwhile
            continue
        doubt = doubt_about(path, path.relative_to(root).as_posix(), status.st_size)
        name = path.relative_to(root.parent).as_posix().encode(errors="replace").decode()
        listing.files.append(FolderFile(path, name, status.st_size, status.st_mtime, doubt))
    return listing


def requests_for(files: Iterable[FolderFile]) -> list[Request]:
    """All that follows a changed file is read again, so those that changed most recently go last."""
    in_order = sorted(files, key=lambda file: (file.modified, file.name))
    return [request_for(file.path, keeps_markup=True, name=file.name) for file in in_order]


def _walk(root: Path, listing: FolderListing, stop: Event) -> Iterator[Path]:
    """A link to a folder is not followed, so nothing outside the root is listed by way of one."""
    count = 0
    waiting = [(root, Ignoring.above(root))]
    while waiting:
        directory, outer = waiting.pop()
        try:
            ignoring = outer.within(directory)
            entries = list(os.scandir(directory))
        except OSError:
            listing.unreadable.append(directory.name)
            continue
        for entry in entries:
            if stop.is_set():
                raise CancelledError
            path = Path(entry.path)
            is_directory = os.path.isdir(path)  # noqa: PTH112 (it never raises)
            if ignoring.ignores(path, is_directory) or (is_directory and path.resolve() != path):
                listing.ignored_count += 1
                continue
            count += 1
            if count > MAX_LISTED:
                raise RefusedError(
                    f"It holds more than {MAX_LISTED:,} files and folders. Choose a part of it."
                )
            if is_directory:
                waiting.append((path, ignoring))
            elif os.path.isfile(path):  # noqa: PTH113
                yield path
