"""The disk tier's file formats. Whatever does not check out reads as None.

A state file is a header, the span's symbols, then the state. Its name is a hash of the identity
and of every symbol up to the span's end, and the checksum covers that name too.
"""

import struct
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
from xxhash import xxh3_128

from cache.spans import Holding, Identity, Mark, Span, State

_MAGIC = b"BRLNKV01"
_MOST_SYMBOLS = 2**16  # far more than a span has: bounds what a damaged count can ask for
_HEADER = struct.Struct("<8s16s16sII")  # magic, checksum, parent's name, start, number of symbols


class Record(msgspec.Struct):
    identity: Identity
    title: str
    marks: tuple[Mark, ...]
    tip: str
    pinned: bool
    used_at: float

    def resolve(self, spans: Mapping[str, Span]) -> Holding | None:
        path, name = [], self.tip
        while span := spans.get(name):
            path.append(span)
            name = span.parent
        if not path or not self.marks or name != self.identity.root:
            return None
        return Holding(self.identity, self.title, self.marks, tuple(reversed(path)), self.pinned)


def encode_record(holding: Holding) -> bytes:
    tip = holding.path[-1].name
    record = Record(holding.identity, holding.title, holding.marks, tip, holding.pinned, time.time())
    return msgspec.json.encode(record)


def read_record(path: Path) -> Record | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record)
    except (OSError, ValueError):
        return None


def preamble_bytes(span: Span) -> int:
    return _HEADER.size + span.symbols.nbytes


def encode_preamble(key: str, span: Span, state: State) -> bytes:
    header = _HEADER.pack(
        _MAGIC, _checksum(key, state), bytes.fromhex(span.parent), span.start, len(span.symbols)
    )
    return header + span.symbols.tobytes()


def read_span(path: Path) -> Span | None:
    """The span that a state file belongs to, without reading the state."""
    try:
        with path.open("rb") as file:
            magic, _, parent, start, count = _HEADER.unpack(file.read(_HEADER.size))
            symbols = np.frombuffer(file.read(8 * min(count, _MOST_SYMBOLS)), np.int64)
    except (OSError, ValueError, struct.error):
        return None
    span = Span(parent.hex(), start, symbols)
    return span if magic == _MAGIC and span.name == path.stem else None


def read_state(path: Path) -> State | None:
    try:
        content = np.fromfile(path, np.uint8)
        magic, checksum, _, _, count = _HEADER.unpack_from(content.data)
    except (OSError, struct.error):
        return None
    state = content[_HEADER.size + 8 * count :]
    return state if magic == _MAGIC and checksum == _checksum(path.name, state) else None


def _checksum(key: str, state: State) -> bytes:
    digest = xxh3_128(key.encode())
    digest.update(state.data)
    return digest.digest()
