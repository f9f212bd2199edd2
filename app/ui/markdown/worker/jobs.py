"""What the window and the child send each other. Each message is MessagePack, after its length."""

import struct

import msgspec
from msgspec import Struct

FROZEN_FLAG = "--draw-markdown"  # makes the frozen program the child
LENGTH = struct.Struct("<I")


class Formula(Struct, frozen=True, tag=True):
    latex: str
    inline: bool
    pixel_size: int
    color: str
    scale: float  # the screen's pixels for each of the layout's


class Code(Struct, frozen=True, tag=True):
    text: str
    language: str
    style: str  # the name of one of Pygments'


class Label(Struct, frozen=True):
    """Text that the formula's font has no glyphs for. The window draws it, in the system's fonts."""

    text: str
    left: float
    baseline: float
    width: float
    pixel_size: float
    color: str


class Picture(Struct, frozen=True, tag=True):
    width: int
    height: int
    pixels: bytes  # premultiplied ARGB
    labels: list[Label]


class Span(Struct, frozen=True, array_like=True, gc=False):
    start: int  # in UTF-16 units, as Qt counts
    length: int
    color: str


class Coloring(Struct, frozen=True, tag=True):
    lines: list[list[Span]]
    safe_lines: int  # up to the last line end that is in no string or comment


Job = Formula | Code
Answer = Picture | Coloring | None  # None: it cannot be done


def framed(message: Job | Answer) -> bytes:
    data = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(data)) + data
