"""What a reader is asked for, and what it gives."""

import os
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from engine.errors import RefusedError

Progress = Callable[[float], None]  # is told what fraction of a file has been read


class Request(Struct, frozen=True):
    name: str
    path: bytes = b""  # from os.fsencode; without one, `content` is read
    content: bytes = b""
    encoding: str = ""  # of a text file; detected if empty
    keeps_markup: bool = False  # a web page is read as code


class Document(Struct, frozen=True):
    text: str = ""
    images: tuple[bytes, ...] = ()  # PNG or JPEG files, in place of text
    notices: tuple[str, ...] = ()  # whole sentences on what is missing or uncertain
    encoding: str = ""  # named only if it is in doubt, or was chosen
    source: bytes = b""  # the file itself, if the user may want it read in another way
    page_starts: tuple[int, ...] = ()  # where each page begins in the text, if the file has pages


def request_for(path: Path, encoding: str = "", keeps_markup: bool = False, name: str = "") -> Request:
    """The name may take in folders above the file."""
    name = (name or path.name or str(path)).encode(errors="replace").decode()
    return Request(name, os.fsencode(path), encoding=encoding, keeps_markup=keeps_markup)


def password_refusal(name: str) -> RefusedError:
    return RefusedError(f"{name} is protected by a password. Save a copy without one.")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def page_list(numbers: Sequence[int]) -> str:
    """Consecutive pages are written as a range."""
    ranges = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        ranges.append(f"{first}–{rest[-1]}" if rest else str(first))
    return f"{'page' if len(numbers) == 1 else 'pages'} {', '.join(ranges)}"


def picture_notices(count: int) -> tuple[str, ...]:
    return (f"The model does not get its {counted(count, 'picture')}.",) if count else ()
