"""From Markdown to blocks. Raw HTML is text, and an image is only a link."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec.structs import replace

from app.math_rules import add_math
from app.ui.markdown.blocks import Block, Cell, Kind, Run, Runs
from app.ui.markdown.highlight import code_lines

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("lheading")
add_math(_PARSER)
_STYLES = {"strong": "bold", "em": "italic", "s": "struck"}
_BULLETS = "•◦▪"


# Qt lays a table out whole at every change, so a long one is set as several.
_TABLE_ROWS = 16


@dataclass
class Parsed:
    blocks: list[Block] = field(default_factory=list)
    finished_blocks: int = 0  # these stay the same whatever text follows
    finished_characters: int = 0
    table_head: str = ""  # if the finished text ends inside a table, its first two lines


def plain(text: str, table_head: str = "") -> Parsed:
    lines = text.split("\n")
    blocks = [Block(Kind.TEXT, (Run(line),), follows_on=True) for line in lines]
    return Parsed(blocks, len(lines) - 1, len(text) - len(lines[-1]))


def parse(text: str, table_head: str = "") -> Parsed:
    """Text that goes on from finished text is parsed with that text's `table_head`."""
    parsed, place = Parsed(table_head=table_head), Block(Kind.TEXT)
    lines, head_lines = (table_head + text).split("\n"), table_head.count("\n")
    finished_lines = head_lines

    def finish(line: int, block_count: int, head: str = "") -> None:
        nonlocal finished_lines
        if head_lines < line < len(lines) - 1:
            finished_lines, parsed.finished_blocks, parsed.table_head = line, block_count, head

    tokens = iter(_PARSER.parse(table_head + text))
    for token in tokens:
        line = token.map[0] if token.map else 0
        if token.level == 0 or (token.level == 1 and token.type == "list_item_open"):
            finish(line, len(parsed.blocks))
        match token.type:
            case "list_item_open":
                marker = token.info + token.markup if token.info else _BULLETS[place.indent % len(_BULLETS)]
                place = replace(place, indent=place.indent + 1, marker=marker)
            case "list_item_close":
                parsed.blocks += [place] if place.marker else []
                place = replace(place, indent=place.indent - 1, marker="")
            case "blockquote_open" | "blockquote_close":
                place = replace(place, quoted=place.quoted + token.nesting)
            case "table_open":
                header, *rows = _rows(tokens)
                for start in range(0, len(rows) or 1, _TABLE_ROWS):
                    if start and token.level == 0:
                        finish(line + 2 + start, len(parsed.blocks), "\n".join([*lines[line : line + 2], ""]))
                    follows_on = bool(start) or line < head_lines
                    part = (*([] if follows_on else [header]), *rows[start : start + _TABLE_ROWS])
                    parsed.blocks.append(replace(place, kind=Kind.TABLE, rows=part, follows_on=follows_on))
                    place = replace(place, marker="")
            case _ if blocks := _blocks(token, tokens, place):
                parsed.blocks += blocks
                place = replace(place, marker="")
    parsed.finished_characters = sum(len(line) + 1 for line in lines[head_lines:finished_lines])
    return parsed


def _blocks(token: Token, rest: Iterator[Token], place: Block) -> list[Block]:
    match token.type:
        case "paragraph_open" | "heading_open":
            first, *others = _lines(next(rest))
            level = int(token.tag[1]) if token.type == "heading_open" else 0
            opening = replace(place, kind=Kind.HEADING if level else Kind.TEXT, runs=first, level=level)
            return [opening, *(replace(place, runs=runs, marker="", follows_on=True) for runs in others)]
        case "fence" | "code_block":
            language = next(iter(token.info.split()), "")
            header = Block(Kind.CODE_HEADER, (Run(language),), place.indent, marker=place.marker)
            lines = code_lines(token.content, language.lower(), place.indent)
            return [header, *lines, Block(Kind.CODE_FOOTER, indent=place.indent)]
        case "formula":
            return [replace(place, kind=Kind.FORMULA, runs=(Run(token.content, math=True),))]
        case "hr":
            return [replace(place, kind=Kind.RULE)]
    return []


def _rows(tokens: Iterator[Token]) -> tuple[tuple[Cell, ...], ...]:
    rows: list[list[Cell]] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            alignment = str(token.attrs.get("style", "")).removeprefix("text-align:")
            rows[-1].append(Cell(_lines(next(tokens), Run("", bold=token.tag == "th"))[0], alignment))
    return tuple(map(tuple, rows))


def _lines(inline: Token, style: Run = Run("")) -> list[Runs]:  # noqa: B008
    """In a chat a line break is meant as one."""
    lines: list[list[Run]] = [[]]
    for token in inline.children or ():
        if token.tag in _STYLES:
            style = replace(style, **{_STYLES[token.tag]: token.nesting > 0})
        elif token.tag == "a":
            style = replace(style, link=str(token.attrs.get("href", "")))
        elif token.tag == "br":
            lines.append([])
        elif token.tag == "img":
            lines[-1].append(replace(style, text=f"[image: {token.content}]", link=str(token.attrs["src"])))
        elif token.content:
            lines[-1].append(
                replace(style, text=token.content, code=token.tag == "code", math=token.type == "math")
            )
    return [tuple(line) for line in lines]
