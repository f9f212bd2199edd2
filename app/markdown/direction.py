"""Marks the blocks that read from right to left with `dir="rtl"`, and those inside that do not with "ltr"."""

import re
from unicodedata import bidirectional

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_INITIAL = re.compile(r"\b[^\W\d_]")


def add_direction(parser: MarkdownIt) -> None:
    parser.core.ruler.push("direction", _direction)


def is_right_to_left(text: str) -> bool:
    """If its first word is written that way, or most of its words are."""
    if text.isascii():
        return False
    words = [bidirectional(initial) in ("R", "AL") for initial in _INITIAL.findall(text)]
    return bool(words) and (words[0] or 2 * sum(words) > len(words))


def _direction(state: StateCore) -> None:
    """A list, a quotation or a table takes the direction of its first text."""
    opened: list[Token] = []
    has_begun = False
    for token in state.tokens:
        if token.nesting > 0:
            opened.append(token)
            continue
        if token.type == "inline":
            is_rtl = is_right_to_left("".join(c.content for c in token.children or () if c.type == "text"))
            has_begun |= is_rtl
            if has_begun:
                for each in opened:
                    each.attrSet("dir", "rtl" if is_rtl else "ltr")
        opened = []
