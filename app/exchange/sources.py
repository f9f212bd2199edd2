"""The files in a download, however it was packed.

Nothing is ever unpacked under its own name, so no name in an archive decides where anything is written.
"""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from cache.report import size_text
from engine.errors import RefusedError

MAX_UNPACKED_BYTES = 20 * 2**30
# What reading a damaged zip raises. The last is for a method of packing that Python lacks.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError)
_MAX_NESTING = 2


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


def members_of(path: Path, resources: ExitStack) -> list[Member]:
    paths = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    members = [Member(each.name, each.stat().st_size, partial(_open, each)) for each in paths]
    for depth in range(_MAX_NESTING + 1):
        members = [member for member in members if not member.name.startswith("._")]  # macOS adds these
        if (size := sum(member.size for member in members)) > MAX_UNPACKED_BYTES:
            limit = size_text(MAX_UNPACKED_BYTES)
            raise RefusedError(f"{path.name} unpacks to {size_text(size)}; the limit is {limit}.")
        if depth < _MAX_NESTING:
            members = [inner for member in members for inner in _unpacked(member, depth, resources)]
    return members


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _unpacked(member: Member, depth: int, resources: ExitStack) -> list[Member]:
    # A docx or xlsx inside an export is a zip too, and is no part of its packing.
    if depth and not member.name.lower().endswith(".zip"):
        return [member]
    try:
        with member.open() as file:
            if file.read(4) != b"PK\x03\x04":
                return [member]
        packed = resources.enter_context(member.open())
        if depth:  # reading a zip seeks a lot, which is very slow inside another
            copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(packed, copy)
            packed = copy
        archive = resources.enter_context(zipfile.ZipFile(packed))
    except ZIP_ERRORS as error:
        raise RefusedError(f"{member.name} is a damaged or unfinished zip. Download it again.") from error
    entries = sorted(
        (entry for entry in archive.infolist() if not entry.filename.endswith("/")),
        key=lambda entry: entry.filename,
    )
    if any(entry.flag_bits & 1 for entry in entries):
        raise RefusedError(f"{member.name} is protected by a password. Unpack it, and import the folder.")
    return [
        Member(PurePosixPath(entry.filename).name, entry.file_size, partial(archive.open, entry))
        for entry in entries
    ]
