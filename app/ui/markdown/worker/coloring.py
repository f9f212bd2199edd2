"""The colours of some lines of code."""

from functools import lru_cache
from typing import Any

from msgspec.structs import replace
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.styles import get_style_by_name
from pygments.token import Text
from pygments.util import ClassNotFound

from app.ui.markdown.worker.jobs import Code, Coloring, Span


def color_code(code: Code) -> Coloring | None:
    if (lexer := _lexer(code.language)) is None:
        return None
    tokens: list[tuple[int, Any, str]] = list(lexer.get_tokens_unprocessed(f"{code.text}\n"))
    if "".join(value for _, _, value in tokens) != f"{code.text}\n":  # a few lexers drop or add text
        return None
    lines: list[list[Span]] = [[]]
    safe_lines = 0
    column = 0
    for _, kind, value in tokens:
        for index, part in enumerate(value.split("\n")):
            if index:
                safe_lines = len(lines) if kind in Text else safe_lines
                lines.append([])
                column = 0
            length = len(part.encode("utf-16-le")) // 2
            if part.strip() and (color := _color(code.style, kind)):
                _extend(lines[-1], Span(column, length, color))
            column += length
    return Coloring(lines[:-1], safe_lines)


def _extend(spans: list[Span], span: Span) -> None:
    if spans and spans[-1].color == span.color and spans[-1].start + spans[-1].length == span.start:
        spans[-1] = replace(spans[-1], length=spans[-1].length + span.length)
    else:
        spans.append(span)


@lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@lru_cache(512)
def _color(style_name: str, kind: Any) -> str:
    style = get_style_by_name(style_name)
    known = next(each for each in reversed(kind.split()) if style.styles_token(each))
    color = style.style_for_token(known)["color"]
    return f"#{color}" if color else ""
