"""Reading rows straight from the pages of a database that SQLite may refuse to open.

The layout is that of SQLite's "Database File Format".
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

Value = str | int | float | None

_PAGE_BYTES = 4096  # SQLite's default, with which every format is written
_LOG_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_TABLE_LEAF = 13
_MAX_LOCAL_BYTES = _PAGE_BYTES - 35
_MIN_LOCAL_BYTES = (_PAGE_BYTES - 12) * 32 // 255 - 23
_NUMBER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # for each serial type below 12

_Places = dict[int, tuple[BinaryIO, int]]  # the file and the offset of each page's newest version


def rows_in(database: Path) -> Iterator[list[Value]]:
    """The rows of all tables, mixed. One that is damaged is cut short or passed over."""
    with ExitStack() as files:
        places = _find_pages(database, files)
        for number in places:
            page = _read(places, number)
            if len(page) < _PAGE_BYTES or page[0] != _TABLE_LEAF:
                continue
            cell_count = min(int.from_bytes(page[3:5]), (_PAGE_BYTES - 8) // 2)
            for offset in struct.unpack_from(f">{cell_count}H", page, 8):
                with suppress(IndexError, struct.error):
                    yield _values(_payload(places, page, offset))


def _find_pages(database: Path, files: ExitStack) -> _Places:
    places: _Places = {}
    if database.exists():
        file = files.enter_context(database.open("rb"))
        for number, offset in enumerate(range(0, database.stat().st_size, _PAGE_BYTES), 1):
            places[number] = file, offset
    if (log := Path(f"{database}-wal")).exists():
        file = files.enter_context(log.open("rb"))
        salt = file.read(_LOG_HEADER_BYTES)[16:24]
        for offset in range(_LOG_HEADER_BYTES, log.stat().st_size, _FRAME_HEADER_BYTES + _PAGE_BYTES):
            file.seek(offset)
            header = file.read(_FRAME_HEADER_BYTES)
            if header[8:16] == salt:  # a frame with another salt is left from before the last checkpoint
                places[int.from_bytes(header[:4])] = file, offset + _FRAME_HEADER_BYTES
    return places


def _read(places: _Places, number: int) -> bytes:
    file, offset = places[number]
    file.seek(offset)
    return file.read(_PAGE_BYTES)


def _payload(places: _Places, page: bytes, offset: int) -> bytes:
    """A cell's content, with as much of its chain of overflow pages as is there."""
    size, offset = _varint(page, offset)
    _, offset = _varint(page, offset)
    if size <= _MAX_LOCAL_BYTES:
        return page[offset : offset + size]
    local = _MIN_LOCAL_BYTES + (size - _MIN_LOCAL_BYTES) % (_PAGE_BYTES - 4)
    end = offset + (local if local <= _MAX_LOCAL_BYTES else _MIN_LOCAL_BYTES)
    payload = bytearray(page[offset:end])
    following = int.from_bytes(page[end : end + 4])
    seen = set()
    while len(payload) < size and following in places and following not in seen:
        seen.add(following)
        overflow = _read(places, following)
        payload += overflow[4:]
        following = int.from_bytes(overflow[:4])
    return bytes(payload[:size])


def _values(payload: bytes) -> list[Value]:
    header_end, offset = _varint(payload, 0)
    start = header_end
    values = []
    while offset < header_end:
        serial_type, offset = _varint(payload, offset)
        size = _NUMBER_BYTES[serial_type] if serial_type < 12 else (serial_type - 12) // 2
        values.append(_value(serial_type, payload[start : start + size]))
        start += size
    return values


def _value(serial_type: int, content: bytes) -> Value:
    """A blob, which only the search index has, becomes None."""
    if serial_type > 12 and serial_type % 2:
        return content.decode(errors="replace")
    if serial_type in (8, 9):
        return serial_type - 8
    if serial_type == 7 and len(content) == 8:
        return float(struct.unpack(">d", content)[0])
    return int.from_bytes(content, signed=True) if 0 < serial_type < 7 else None


def _varint(content: bytes, offset: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    number = 0
    for index in range(offset, offset + 8):
        number = number << 7 | content[index] & 0x7F
        if content[index] < 0x80:
            return number, index + 1
    return number << 8 | content[offset + 8], offset + 9
