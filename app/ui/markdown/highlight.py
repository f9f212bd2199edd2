"""Highlighting code at a cost that does not grow as the code streams in."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.lexers.special import TextLexer
from pygments.token import Text
from pygments.util import ClassNotFound

from app.ui.markdown.blocks import Block, Kind, Run

_WINDOW_LINES = 40


def code_lines(code: str, language: str, indent: int) -> list[Block]:
    """Lexed a window at a time. Each starts after a line end that is in no string or comment."""
    lines = code.removesuffix("\n").split("\n")
    blocks: list[Block] = []
    while len(blocks) < len(lines):
        window = lines[len(blocks) : len(blocks) + _WINDOW_LINES]
        lexed, safe = _lex("\n".join(window) + "\n", language, indent)
        blocks += lexed if len(blocks) + len(window) == len(lines) else lexed[: safe or None]
    return blocks


@lru_cache(64)
def _lexer(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return TextLexer()


@lru_cache(512)
def _lex(text: str, language: str, indent: int) -> tuple[tuple[Block, ...], int]:
    tokens: list[tuple[int, Any, str]] = list(_lexer(language).get_tokens_unprocessed(text))
    if "".join(value for _, _, value in tokens) != text:  # a few lexers drop or add text
        tokens = [(0, Text, text)]
    blocks: list[Block] = []
    runs: list[Run] = []
    safe = 0
    for _, kind, value in tokens:
        for index, part in enumerate(value.split("\n")):
            if index:
                blocks.append(Block(Kind.CODE, tuple(runs), indent))
                runs, safe = [], len(blocks) if kind in Text else safe
            if part and runs and (part.isspace() or runs[-1].syntax == str(kind)):
                runs[-1] = replace(runs[-1], text=runs[-1].text + part)
            elif part:
                runs.append(Run(part, syntax=str(kind)))
    return tuple(blocks), safe
