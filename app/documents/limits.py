"""How large a document may be."""

import math

from engine.chat import MAX_CHARACTERS
from engine.errors import RefusedError

MAX_FILE_BYTES = 100 * 2**20
MAX_TEXT_BYTES = 4 * MAX_CHARACTERS  # more cannot be within the limit in any encoding
MAX_FOLDER_TOKENS = 2_000_000  # of the files that are ticked in a folder, by their sizes


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise RefusedError.past(MAX_FILE_BYTES // 2**20, name, math.ceil(size / 2**20), "MiB")


def check_length(name: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise RefusedError.past(MAX_CHARACTERS, name, characters, "characters")


def check_text_size(name: str, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise RefusedError(f"{name} is too long for a text; the limit is {MAX_CHARACTERS:,} characters.")
