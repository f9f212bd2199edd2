"""Finding where each message ends in a rendered chat."""

from collections.abc import Sequence
from typing import AnyStr

from engine.messages import Role

_OPENING_LENGTH = 32


def find_ends(text: AnyStr, contents: Sequence[AnyStr], roles: Sequence[Role]) -> list[int]:
    """As offsets in the text, found by searching. A wrong guess costs reuse, never a right answer."""
    ends = []
    cursor = 0
    for index, content in enumerate(contents):
        found = _find(text, content, cursor)
        end = found + len(content)
        following = contents[index + 1 : index + 2]
        if roles[index] == "system" and any(_find(text, after, end) < 0 for after in following):
            found = -1  # the template moved the system prompt to a later message
        cursor = end if found >= 0 else cursor
        ends.append(cursor)
    return ends


def _find(text: AnyStr, content: AnyStr, start: int) -> int:
    """Like `find`, which would study all of a long message before looking a few bytes ahead for it."""
    found = text.find(content[:_OPENING_LENGTH], start)
    return found if found < 0 or text.startswith(content, found) else text.find(content, found)
