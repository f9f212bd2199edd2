"""From the first piece of a text to blocks, and how much of it is finished."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from markdown_it.token import Token
from msgspec.structs import replace

from app.markdown.direction import is_right_to_left
from app.markdown.display_math import UNSETTLED_LINE
from app.markdown.rules import PARSER
from app.ui.markdown.blocks import Block, Cell, Kind, Run
from app.ui.markdown.pieces import FILLER, container_prefix, first_piece, head_of
from app.ui.markdown.runs import cell_runs, lines_of

# Qt lays a table out whole at every change, so a long one is set as several.
MAX_TABLE_ROWS = 16
MAX_TABLE_CELLS = 128

_BULLETS = "•◦▪"
_CHECKBOXES = {True: "☑", False: "☐"}


@dataclass
class Parsed:
    blocks: list[Block] = field(default_factory=list)
    finished_blocks: int = 0  # these stay the same whatever text follows
    finished_characters: int = 0
    head: str = ""  # goes ahead of the unfinished text when that is parsed
    reaches_end: bool = True  # False if more pieces follow


def plain(text: str, head: str = "") -> Parsed:
    piece = first_piece(text)
    lines = piece.split("\n")
    blocks = [
        Block(Kind.TEXT, (Run(each),), follows_on=True, is_rtl=is_right_to_left(each)) for each in lines
    ]
    blocks[0] = replace(blocks[0], is_cut_off=bool(head))
    reaches_end = len(piece) == len(text)
    if len(lines) == 1:
        return Parsed(blocks, head=head) if reaches_end else Parsed(blocks, 1, len(piece), FILLER, False)
    finished = len(lines) - 1
    return Parsed(
        blocks[: None if reaches_end else finished], finished, piece.rindex("\n") + 1, "", reaches_end
    )


def parse(text: str, head: str = "") -> Parsed:
    """Text that goes on from finished text is parsed with that text's `head`."""
    piece = first_piece(text)
    return _Reading(head, piece, reaches_end=len(piece) == len(text)).result()


class _Reading:
    def __init__(self, head: str, piece: str, reaches_end: bool) -> None:
        self._head = head
        self._piece = piece
        self._reaches_end = reaches_end
        self._ends_in_mid_line = not reaches_end and not piece.endswith("\n")
        source = head + piece + (FILLER if self._ends_in_mid_line else "")
        self._lines = source.split("\n")
        self._first_line = head.count("\n")  # the number of the piece's first line, which follows the head
        self._blocks: list[Block] = []
        self._place = Block(Kind.TEXT)  # how deep the next block is, and its marker
        self._prefixes: tuple[str, ...] = ()  # one for each open container
        self._last_leaf: tuple[tuple[str, ...], Token | None] = (), None
        # Places where the piece could be taken as finished: by line, the count of blocks and what is open.
        self._stops: dict[int, tuple[int, tuple[str, ...], Token | None]] = {}
        environment: dict[str, int] = {}
        self._tokens = iter(PARSER.parse(source, environment))
        self._last_settled_line = min(len(self._lines) - 1, environment.get(UNSETTLED_LINE, len(self._lines)))
        for token in self._tokens:
            self._take(token)

    def result(self) -> Parsed:
        line = max((each for each in self._stops if each <= self._last_settled_line), default=0)
        if line > self._first_line:
            count, prefixes, leaf = self._stops[line]
            characters = sum(len(each) + 1 for each in self._lines[:line]) - len(self._head)
            blocks = self._blocks if self._reaches_end else self._blocks[:count]
            return Parsed(blocks, count, characters, head_of(prefixes, leaf), self._reaches_end)
        if self._reaches_end:
            return Parsed(self._blocks, head=self._head)
        return self._cut()

    def _cut(self) -> Parsed:
        """One block fills the piece. What there is of it is taken as finished."""
        prefixes, leaf = self._last_leaf
        if leaf and not self._is_open(leaf):
            leaf = None
        if leaf and leaf.type in ("fence", "code_block"):
            self._blocks.pop()  # the footer comes with a later piece
        head = head_of(prefixes, leaf, self._ends_in_mid_line)
        return Parsed(self._blocks, len(self._blocks), len(self._piece), head, reaches_end=False)

    def _is_open(self, leaf: Token) -> bool:
        start, end = leaf.map or (0, 0)
        if leaf.type == "fence" and end - start - 1 > len(_code_lines(leaf)):
            return False
        return end >= len(self._lines) - (not self._lines[-1].strip())

    def _take(self, token: Token) -> None:
        if token.map and not self._place.marker:
            # A line's block is known once the next line is whole too, as that may make it a table's header.
            is_known = token.map[0] < len(self._lines) - (2 if "|" in self._lines[token.map[0]] else 1)
            if is_known:
                self._stops.setdefault(token.map[0], (len(self._blocks), self._prefixes, None))
        if token.type in ("list_item_open", "blockquote_open"):
            self._open_container(token)
        elif token.type in ("list_item_close", "blockquote_close"):
            self._close_container(token)
        elif token.map and not token.type.endswith("list_open"):
            self._last_leaf = self._prefixes, token
            self._add_leaf(token, token.map[0])

    def _open_container(self, token: Token) -> None:
        self._prefixes += (container_prefix(token),)
        if token.type == "blockquote_open":
            self._place = replace(self._place, quoted=self._place.quoted + 1)
            return
        self._add_lone_marker()
        marker = token.info + token.markup if token.info else _BULLETS[self._place.indent % len(_BULLETS)]
        if "checked" in token.meta:
            checkbox = _CHECKBOXES[token.meta["checked"]]
            marker = f"{marker} {checkbox}" if token.info else checkbox
        is_in_head = token.map is not None and token.map[0] < self._first_line
        self._place = replace(self._place, indent=self._place.indent + 1, marker="" if is_in_head else marker)

    def _close_container(self, token: Token) -> None:
        self._add_lone_marker()
        self._prefixes = self._prefixes[:-1]
        if token.type == "blockquote_close":
            self._place = replace(self._place, quoted=self._place.quoted - 1)
        else:
            self._place = replace(self._place, indent=self._place.indent - 1)

    def _add_lone_marker(self) -> None:
        if self._place.marker:
            self._add(self._place)

    def _add(self, block: Block) -> None:
        self._blocks.append(block)
        self._place = replace(self._place, marker="")

    def _add_leaf(self, token: Token, line: int) -> None:
        match token.type:
            case "paragraph_open" | "heading_open":
                self._add_text(token, line)
            case "fence" | "code_block" | "unclosed_formula":
                self._add_code(token, line)
            case "table_open":
                self._add_table(token, line)
            case "formula":
                self._add(replace(self._place, kind=Kind.FORMULA, runs=(Run(token.content, math=True),)))
            case "hr":
                self._add(replace(self._place, kind=Kind.RULE))

    def _add_text(self, token: Token, line: int) -> None:
        inline = next(self._tokens)
        level = int(token.tag[1]) if token.type == "heading_open" else 0
        kind = Kind.HEADING if level else Kind.TEXT
        first, *others = lines_of(inline)
        is_cut_off = inline.content.startswith(FILLER)
        opening = replace(self._place, kind=kind, level=level, is_rtl=token.attrs.get("dir") == "rtl")
        if line >= self._first_line or first:
            self._add(replace(opening, runs=first, follows_on=is_cut_off, is_cut_off=is_cut_off))
        for runs in others:
            self._add(replace(opening, runs=runs, marker="", follows_on=True))

    def _add_code(self, token: Token, line: int) -> None:
        language = next(iter(token.info.lower().split()), "")
        if line >= self._first_line and not token.content.startswith(FILLER):
            self._add(
                replace(
                    self._place, kind=Kind.CODE_HEADER, runs=(Run(token.info.replace(FILLER, "").strip()),)
                )
            )
        code = replace(self._place, kind=Kind.CODE, language=language)
        for number, text in enumerate(_code_lines(token), line + (token.type == "fence")):
            if number >= self._first_line:
                runs = (Run(text.replace(FILLER, "")),)
                self._blocks.append(replace(code, runs=runs, is_cut_off=text.startswith(FILLER)))
            if token.type == "fence":
                self._stops[number + 1] = len(self._blocks), self._prefixes, token
        self._add(replace(self._place, kind=Kind.CODE_FOOTER))

    def _add_table(self, token: Token, line: int) -> None:
        header, *rows = _rows(self._tokens, token.meta["alignments"])
        size = min(MAX_TABLE_ROWS, MAX_TABLE_CELLS // len(header))
        for start in range(0, len(rows) or 1, size):
            if start and line + 2 + start < len(self._lines) - 1:
                self._stops[line + 2 + start] = len(self._blocks), self._prefixes, token
            follows_on = start > 0 or line < self._first_line
            part = rows[start : start + size] if follows_on else [header, *rows[:size]]
            if part:
                self._add(replace(self._place, kind=Kind.TABLE, rows=tuple(part), follows_on=follows_on))


def _code_lines(token: Token) -> list[str]:
    return token.content.removesuffix("\n").split("\n") if token.content else []


def _rows(tokens: Iterator[Token], alignments: list[str]) -> list[tuple[Cell, ...]]:
    """Each row has a cell for every column."""
    rows: list[list[Cell]] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(Cell(cell_runs(next(tokens), token.tag == "th"), alignments[len(rows[-1])]))
    return [(*row, *[Cell((), "")] * (len(alignments) - len(row))) for row in rows]
