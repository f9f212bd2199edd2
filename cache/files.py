"""The file of one state: a header, then the state. Whatever does not check out reads as None.

The file's name is a hash of the identity and of every symbol up to the span's end, and the checksum covers
that name too. A file therefore holds the right state or none, whatever the index says.
"""

import os
import re
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from cache.spans import State

_MAGIC = b"BRLNKV02"
_HEADER = struct.Struct("<8s16s")  # magic, checksum
# An earlier format had a .holding file for each conversation.
_OURS = re.compile(r"[0-9a-f]{32}\.(span|checkpoint|holding)(\.\w+\.part)?")

HEADER_BYTES = _HEADER.size


def is_ours(name: str) -> bool:
    return _OURS.fullmatch(name) is not None


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (a Path for each of many thousands is slow)
    except OSError:
        return []


def read_state(path: Path) -> State | None:
    try:
        content = np.fromfile(path, np.uint8)
        magic, checksum = _HEADER.unpack_from(content.data)
    except (OSError, MemoryError, struct.error):
        return None
    state = content[HEADER_BYTES:]
    return state if magic == _MAGIC and checksum == _checksum(path.name, state) else None


def write_state(path: Path, state: State) -> None:
    """Atomic and private. Not synced: after a power cut the checksum turns a torn file into a miss."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    handle, temporary = tempfile.mkstemp(".part", f"{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(_HEADER.pack(_MAGIC, _checksum(path.name, state)))
            file.write(state.data)
        Path(temporary).replace(path)
    finally:
        with suppress(FileNotFoundError):
            Path(temporary).unlink()


def _checksum(key: str, state: State) -> bytes:
    digest = xxh3_128(key.encode())
    digest.update(state.data)
    return digest.digest()
