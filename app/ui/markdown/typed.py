"""Text as the user typed it. Only fenced code is set apart: any other mark may be meant as it stands."""

import re
from collections.abc import Iterator
from itertools import takewhile

from app.markdown.direction import is_right_to_left
from app.ui.markdown.blocks import Block, Kind, Run
from app.ui.markdown.parser import Parsed

_FENCE = re.compile(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)


def has_code(text: str) -> bool:
    return _FENCE.search(text) is not None


def plain_with_code(text: str, head: str = "") -> Parsed:
    """The whole text is one piece, so it must be short."""
    blocks: list[Block] = []
    lines = iter(text.split("\n"))
    for line in lines:
        if fence := _FENCE.match(line):
            blocks += _code(lines, marks=fence[1], info=fence[2].strip())
        else:
            blocks.append(Block(Kind.TEXT, (Run(line),), follows_on=True, is_rtl=is_right_to_left(line)))
    return Parsed(blocks)


def _code(lines: Iterator[str], marks: str, info: str) -> list[Block]:
    """Takes the lines up to the closing fence, or else all that are left."""
    closing = re.compile(rf" {{0,3}}{marks}+\s*")
    language = next(iter(info.lower().split()), "")
    inside = takewhile(lambda line: not closing.fullmatch(line), lines)
    code = [Block(Kind.CODE, (Run(line),), language=language) for line in inside]
    return [Block(Kind.CODE_HEADER, (Run(info),)), *code, Block(Kind.CODE_FOOTER)]
