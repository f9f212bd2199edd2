"""Reading the files and folders that a command is given."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from threading import Event

from app.attachments import attachments_of
from app.commands.terminal import complain
from app.documents.document import Request, request_for
from app.documents.folder import MAX_ATTACHED, list_folder, requests_for
from app.documents.limits import MAX_FOLDER_TOKENS
from app.documents.reader import Reader
from app.store.records import Attachment
from engine.errors import RefusedError


def read_attachments(paths: Sequence[Path]) -> tuple[Attachment, ...]:
    """A named file that cannot be read is refused. One in a folder is left out, with a line on stderr."""
    files: list[Attachment] = []
    with closing(Reader()) as reader:
        for path in paths:
            if not path.is_dir():
                files += _read(reader, request_for(path))
                continue
            for request in _requests_in(path):
                try:
                    files += _read(reader, request)
                except RefusedError as error:
                    complain(f"left out: {error}")
    return tuple(files)


def _read(reader: Reader, request: Request) -> tuple[Attachment, ...]:
    document = reader.read(request)
    for notice in document.notices:
        complain(f"{request.name}: {notice}")
    if document.encoding:
        complain(f"{request.name}: Its encoding is in doubt. It was read as {document.encoding}.")
    return attachments_of(request.name, document)


def _requests_in(folder: Path) -> list[Request]:
    """The files that the window would tick at first, so never one that may be a secret."""
    listing = list_folder(folder, Event())
    for name in listing.unreadable:
        complain(f"left out: {name} (cannot be opened)")
    for file in listing.files:
        if file.doubt:
            complain(f"left out: {file.name} ({file.doubt})")
    files = [file for file in listing.files if not file.doubt]
    if not files:
        raise RefusedError(f"{folder} holds no file to attach.")
    if len(files) > MAX_ATTACHED or sum(file.rough_tokens or 0 for file in files) > MAX_FOLDER_TOKENS:
        limit = f"{MAX_ATTACHED:,} files or {MAX_FOLDER_TOKENS:,} tokens"
        raise RefusedError(f"{folder} holds more than {limit}. Give a part of it.")
    return requests_for(files)
