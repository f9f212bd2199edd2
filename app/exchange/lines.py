"""Files that hold one chat, as a line for each message."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from app.exchange.json_stream import DamagedJsonError, Undecodable
from app.exchange.tree import Json


def with_lines_gathered(
    values: Iterable[Any], is_line: Callable[[Json], bool], chat_of: Callable[[list[Json]], Json]
) -> Iterator[Any]:
    """Other values pass on. A file that is cut short still gives the chat up to there."""
    lines: list[Json] = []
    damage = None
    try:
        for value in values:
            if isinstance(value, dict) and is_line(value):
                lines.append(value)
            else:
                yield value
    except DamagedJsonError as error:
        damage = error
    if lines:
        is_undecodable = any(isinstance(line, Undecodable) for line in lines)
        yield Undecodable(chat_of(lines)) if is_undecodable else chat_of(lines)
    if damage:
        raise damage
