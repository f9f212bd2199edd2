"""The files in a download, however it was packed, and the JSON values in them.

Nothing is ever unpacked under its own name, so no name in an archive decides where anything is written.
"""

import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import ijson

from cache.report import size_text
from engine.errors import RefusedError

MOST_UNPACKED_BYTES = 20 * 2**30
_MOST_NESTING = 2


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class _AsUtf8:
    """ijson reads UTF-8 alone, and no byte order mark."""

    text: IO[str]

    def read(self, size: int) -> bytes:
        return self.text.read(size).encode()


def members_of(path: Path, resources: ExitStack) -> list[Member]:
    paths = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    members = [Member(each.name, each.stat().st_size, partial(_open, each)) for each in paths]
    for depth in range(_MOST_NESTING + 1):
        members = [member for member in members if not member.name.startswith("._")]  # macOS adds these
        if (size := sum(member.size for member in members)) > MOST_UNPACKED_BYTES:
            limit = size_text(MOST_UNPACKED_BYTES)
            raise RefusedError(f"{path.name} unpacks to {size_text(size)}; the limit is {limit}.")
        if depth < _MOST_NESTING:
            members = [inner for member in members for inner in _unpacked(member, depth, resources)]
    return members


def json_values(file: IO[bytes]) -> Iterator[Any]:
    """The items of an array, or each value of a file of one or more, without holding the file in memory."""
    start = file.read(64)
    file.seek(0)
    encoding = json.detect_encoding(start)
    first = start.decode(encoding, "ignore").lstrip()[:1]
    if first not in ("[", "{"):
        return
    recoded = file if encoding == "utf-8" else _AsUtf8(io.TextIOWrapper(file, encoding))
    yield from ijson.items(recoded, "item" if first == "[" else "", multiple_values=True, use_float=True)


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unpacked(member: Member, depth: int, resources: ExitStack) -> list[Member]:
    with member.open() as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    # A docx or xlsx inside an export is a zip too, and is no part of its packing.
    if not is_zip or (depth and not member.name.lower().endswith(".zip")):
        return [member]
    packed = resources.enter_context(member.open())
    if depth:  # reading a zip seeks a lot, which is very slow inside another
        copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(packed, copy)
        packed = copy
    try:
        archive = resources.enter_context(zipfile.ZipFile(packed))
    except zipfile.BadZipFile as error:
        raise RefusedError(f"{member.name} is a damaged or unfinished zip. Download it again.") from error
    entries = sorted(
        (entry for entry in archive.infolist() if not entry.is_dir()), key=lambda entry: entry.filename
    )
    if any(entry.flag_bits & 1 for entry in entries):
        raise RefusedError(f"{member.name} is protected by a password. Unpack it, and import the folder.")
    return [
        Member(PurePosixPath(entry.filename).name, entry.file_size, partial(archive.open, entry))
        for entry in entries
    ]
