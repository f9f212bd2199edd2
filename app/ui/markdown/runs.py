"""From a paragraph's tokens to runs of styled text."""

from collections import Counter

from markdown_it.token import Token
from msgspec.structs import replace

from app.ui.markdown.blocks import LINE_SEPARATOR, Run, Runs
from app.ui.markdown.pieces import FILLER

_STYLES = {"strong": "bold", "em": "italic", "s": "struck"}


def lines_of(inline: Token, bold: bool = False) -> list[Runs]:
    """In a chat a line break is meant as one."""
    lines: list[list[Run]] = [[]]
    style = Run("", bold=bold)
    depths = Counter({"strong": int(bold)})
    for token in inline.children or ():
        if token.tag in _STYLES:
            depths[token.tag] += token.nesting
            style = replace(style, **{_STYLES[token.tag]: depths[token.tag] > 0})
        elif token.tag == "a":
            style = replace(style, link=str(token.attrs.get("href", "")))
        elif token.tag == "br":
            lines.append([])
        elif text := token.content.replace(FILLER, ""):
            lines[-1].append(replace(style, text=text, code=token.tag == "code", math=token.type == "math"))
    return [tuple(line) for line in lines]


def cell_runs(inline: Token, bold: bool) -> Runs:
    return tuple(run for line in lines_of(inline, bold) for run in (LINE_SEPARATOR, *line))[1:]
