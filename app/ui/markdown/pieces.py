"""A reply is parsed a bounded piece at a time, so that no text costs the window more than a frame.

A piece can begin inside lists, quotations, a table or a code block. It is then parsed after a *head*:
a few made-up lines that open those again, and that are not shown.
"""

import re
from collections.abc import Sequence
from itertools import islice

from markdown_it.token import Token

MAX_PIECE_CHARACTERS = 4000
MAX_PIECE_LINES = 120
MAX_PIECE_MARKS = 400  # characters that may be markup, which is what takes the time

FILLER = "\ufdd0"  # stands for the text on the other side of a cut. Unicode keeps it out of real text

_MARK = re.compile(r"[\n*`\[~|$<>]|(?<![^\W_])_|_(?![^\W_]|\{)|[-+] |\d[.)] |://|www\.")
_LINE_END = re.compile("\n")
_LIST_MARKER = re.compile(r"[^> ]")
_DELIMITERS = {"": "-", "left": ":-", "right": "-:", "center": ":-:"}


def first_piece(text: str) -> str:
    """All of a short text. A longer one is cut after a line or else after a sentence or a word."""
    limit = min(_reach(text, _MARK, MAX_PIECE_MARKS), _reach(text, _LINE_END, MAX_PIECE_LINES))
    if len(text) <= limit:
        return text
    for ending, earliest in (("\n", 0), (". ", limit // 2), ("。", limit // 2), (" ", limit // 2)):
        if (index := text.rfind(ending, earliest, limit)) >= 0:
            return text[: index + len(ending)]
    return text[:limit]


def _reach(text: str, pattern: re.Pattern[str], count: int) -> int:
    """How far a piece can go with no more than so many of these."""
    excess = next(islice(pattern.finditer(text, 0, MAX_PIECE_CHARACTERS), count, None), None)
    return excess.start() if excess else MAX_PIECE_CHARACTERS


def container_prefix(token: Token) -> str:
    """What opens a quotation, or a list item whose text is indented as this one's is."""
    if token.type == "blockquote_open":
        return "> "
    width = token.meta.get("width", 2)
    return "- " if width <= 2 else "1" * min(width - 2, 9) + ". "


def head_of(prefixes: Sequence[str], leaf: Token | None = None, in_mid_line: bool = False) -> str:
    """Opens the containers, and then the block that was being written inside them."""
    opening = "".join(prefixes)
    indent = _LIST_MARKER.sub(" ", opening)
    lines = [f"{opening}#"] if prefixes else []  # an empty heading, which no later line can continue
    kind = leaf.type if leaf else ""
    if leaf and kind == "fence":
        spaces = " " * leaf.meta["spaces"]
        lines.append(f"{indent}{spaces}{leaf.markup[:100]}{leaf.info[:100]}")
        indent += spaces
    elif kind == "code_block":
        indent += "    "
    elif leaf and kind == "table_open":
        lines.append(f"{indent}|{FILLER}|")
        lines.append(f"{indent}|{'|'.join(_DELIMITERS[each] for each in leaf.meta['alignments'])}|")
        indent += "|"
    elif leaf and kind == "heading_open" and in_mid_line:
        indent += f"{leaf.markup} "
    if kind in ("paragraph_open", "code_block") and not in_mid_line:
        lines.append(indent + FILLER)
    head = "".join(f"{line}\n" for line in lines)
    return head + indent + FILLER if in_mid_line else head
