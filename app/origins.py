"""Where on disk an attachment came from, and whether that file has changed since."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from app.documents.document import Request, request_for
from app.documents.formats import MARKUP_NOTICE
from app.documents.limits import MAX_FILE_BYTES
from app.store.records import Attachment, Message


def directory_of(request: Request) -> str:
    """The directory to which the request's name is relative. Empty if there is none that can be stored."""
    if not request.path:
        return ""
    path = Path(os.fsdecode(request.path)).absolute()
    directory = Path(*path.parts[: -len(PurePosixPath(request.name).parts)])
    stored = str(directory).encode(errors="replace").decode()
    return stored if Path(stored, request.name) == path else ""


def path_of(file: Attachment) -> Path | None:
    return Path(file.directory, file.name) if file.directory else None


def digest_of(path: Path) -> str:
    """Empty if it is no file that could be attached."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except (OSError, ValueError):
        return ""


def watched_files(messages: Iterable[Message]) -> dict[Path, Attachment]:
    """The latest version of each file. One on a network share is left out, as nobody asked to connect."""
    files = (file for message in messages for file in message.attachments if file.digest)
    paths = ((path_of(file), file) for file in files)
    return {path: file for path, file in paths if path and not path.drive.startswith("\\\\")}


def request_again(path: Path, file: Attachment) -> Request:
    """A web page is read as it was before, as text or as code."""
    return request_for(path, keeps_markup=MARKUP_NOTICE not in file.notice, name=file.name)
