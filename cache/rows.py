"""The rows that a ledger is made of, and their form in the disk's index. A row is replaced, never changed."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from cache.checkpoints import LAST_TURN
from cache.spans import Identity, Mark, Span, entry_key


class Node(Struct, frozen=True, eq=False, tag=True, array_like=True):
    """A span in one tier's tree."""

    span: Span
    body_bytes: int
    checkpoint_bytes: int | None = None
    refcount: int = 0
    children: int = 0
    only_child: str = ""  # its name, if there is exactly one


class EntryRow(Struct, frozen=True, eq=False, tag="Entry", array_like=True, dict=True):
    """An entry without its path, which the tree gives."""

    number: int  # a conversation keeps it from turn to turn
    last_used: int  # on the ledger's own clock
    identity: Identity
    marks: tuple[Mark, ...]
    tip: str  # the name of its last span
    tokens: int
    bytes: int  # of its whole path, when it was last stored or thinned
    pinned: bool
    revision: str
    passes_through_pin: bool
    temporary: bool
    title: str  # empty after a restart, since it is never written to disk

    @property
    def id(self) -> str:
        return self.marks[-1].id

    @cached_property
    def key(self) -> str:
        return entry_key(self.identity, self.id)

    @property
    def needed_checkpoints(self) -> int:
        """So many of its last ones are never thinned."""
        return 1 if self.pinned else LAST_TURN

    @cached_property
    def ids(self) -> frozenset[str]:
        return frozenset(mark.id for mark in self.marks)


class Totals(Struct, frozen=True, tag=True, array_like=True):
    used_bytes: int = 0
    conversations: int = 0
    pins: int = 0
    clock: int = 0


Row = Node | EntryRow | Totals | int


class DamagedIndexError(Exception):
    """A row is missing that other rows refer to. Only the disk's ledger can come to this."""


def encode_row(row: Row) -> bytes:
    untitled = replace(row, title="") if isinstance(row, EntryRow) else row
    return msgspec.msgpack.encode(untitled, enc_hook=np.ndarray.tobytes)


def decode_row(content: bytes) -> Row:
    row: Row = _DECODER.decode(content)
    return row


def _decode_symbols(_: type, content: Any) -> Any:
    return np.frombuffer(content, np.int64)


_DECODER = msgspec.msgpack.Decoder(Row, dec_hook=_decode_symbols)
