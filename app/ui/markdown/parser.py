"""From Markdown to blocks. Raw HTML is text, and an image is only a link."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from app.ui.markdown.blocks import Block, Cell, Kind, Run, Runs
from app.ui.markdown.highlight import code_lines
from app.ui.markdown.math_rules import add_math

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("lheading")
add_math(_PARSER)
_STYLES = {"strong": "bold", "em": "italic", "s": "struck"}
_BULLETS = "•◦▪"


@dataclass
class Parsed:
    blocks: list[Block] = field(default_factory=list)
    finished_blocks: int = 0  # these stay the same whatever text follows
    finished_characters: int = 0


def plain(text: str) -> Parsed:
    lines = text.split("\n")
    blocks = [Block(Kind.TEXT, (Run(line),), follows_on=True) for line in lines]
    return Parsed(blocks, len(lines) - 1, len(text) - len(lines[-1]))


def parse(text: str) -> Parsed:
    parsed, place = Parsed(), Block(Kind.TEXT)
    finished_lines, whole_lines = 0, text.count("\n")
    tokens = iter(_PARSER.parse(text))
    for token in tokens:
        starts_afresh = token.level == 0 or (token.level == 1 and token.type == "list_item_open")
        if starts_afresh and token.map and token.map[0] < whole_lines:
            finished_lines, parsed.finished_blocks = token.map[0], len(parsed.blocks)
        match token.type:
            case "list_item_open":
                marker = token.info + token.markup if token.info else _BULLETS[place.indent % len(_BULLETS)]
                place = replace(place, indent=place.indent + 1, marker=marker)
            case "list_item_close":
                parsed.blocks += [place] if place.marker else []
                place = replace(place, indent=place.indent - 1, marker="")
            case "blockquote_open" | "blockquote_close":
                place = replace(place, quoted=place.quoted + token.nesting)
            case _ if blocks := _blocks(token, tokens, place):
                parsed.blocks += blocks
                place = replace(place, marker="")
    parsed.finished_characters = len(text) - len(text.split("\n", finished_lines)[-1])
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
        case "table_open":
            return [replace(place, kind=Kind.TABLE, rows=_rows(rest))]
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
            style = style._replace(**{_STYLES[token.tag]: token.nesting > 0})  # type: ignore[arg-type]
        elif token.tag == "a":
            style = style._replace(link=str(token.attrs.get("href", "")))
        elif token.tag == "br":
            lines.append([])
        elif token.tag == "img":
            lines[-1].append(style._replace(text=f"[image: {token.content}]", link=str(token.attrs["src"])))
        elif token.content:
            lines[-1].append(
                style._replace(text=token.content, code=token.tag == "code", math=token.type == "math")
            )
    return [tuple(line) for line in lines]
