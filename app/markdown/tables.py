"""Tables that keep every cell whole.

GitHub's rule splits a row at a bar inside code or a formula, and drops the cells that are then too many.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from app.markdown.display_math import line_text
from app.markdown.inline_math import formula_at

MAX_COLUMNS = 40

_DELIMITER = re.compile(r"(:?)-+(:?)")
_ALIGNMENTS = {(":", ""): "left", ("", ":"): "right", (":", ":"): "center"}
_BAR = re.compile(r"(?<!\\)\|")
_MARK = re.compile(r"[|$]|\\.|`+")


def add_tables(parser: MarkdownIt) -> None:
    parser.block.ruler.before("paragraph", "chat_table", _table, {"alt": ["paragraph"]})


def _table(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    if line + 1 >= end_line or state.sCount[line + 1] < state.blkIndent:
        return False
    alignments = _alignments(line_text(state, line + 1))
    if not alignments or "|" not in (header := line_text(state, line)):
        return False
    if silent:
        return True
    table = state.push("table_open", "table", 1)
    table.meta["alignments"] = alignments
    _push_row(state, line, "th", _cells(header, len(alignments)), alignments)
    row = line + 2
    while row < end_line and _is_row(state, row, end_line):
        _push_row(state, row, "td", _cells(line_text(state, row), len(alignments)), alignments)
        row += 1
    state.push("table_close", "table", -1)
    table.map = [line, row]
    state.line = row
    return True


def _alignments(text: str) -> list[str]:
    """The alignment of each column, if this is the line under a table's header."""
    if not text.startswith(("|", ":", "--", "-|", "-:")) or not 0 < text.count("|") <= MAX_COLUMNS + 1:
        return []
    matches = [_DELIMITER.fullmatch(part.strip()) for part in _without_edges(text.split("|"))]
    return [_ALIGNMENTS.get((each[1], each[2]), "") for each in matches if each] if all(matches) else []


def _is_row(state: StateBlock, line: int, end_line: int) -> bool:
    if state.sCount[line] < state.blkIndent or "|" not in line_text(state, line):
        return False
    return not any(rule(state, line, end_line, True) for rule in state.md.block.ruler.getRules("blockquote"))


def _cells(row: str, count: int) -> list[str]:
    """Cells beyond the last column are joined to the text of that column."""
    cells = _without_edges(_split_outside_spans(row))
    if len(cells) < count:  # two dollars or backticks in different cells were taken for a pair
        plain = _without_edges([part.replace("\\|", "|") for part in _BAR.split(row)])
        cells = plain if len(plain) == count else cells
    if len(cells) > count:
        cells[count - 1 :] = ["|".join(cells[count - 1 :])]
    return [cell.strip() for cell in cells]


def _split_outside_spans(row: str) -> list[str]:
    cells: list[list[str]] = [[]]
    position = 0
    while mark := _MARK.search(row, position):
        cells[-1].append(row[position : mark.start()])
        position = mark.end()
        if mark[0] == "|":
            cells.append([])
        elif formula := formula_at(row, mark.start(), len(row)):
            position = formula[1]
            latex = row[mark.start() : position]
            # In pairs, "\|" is a norm. Alone, it is a bar that was escaped for the table.
            cells[-1].append(latex.replace("\\|", "|") if latex.count("\\|") % 2 else latex)
        else:
            if mark[0][0] == "`" and (end := row.find(mark[0], position)) >= 0:
                position = end + len(mark[0])
            cells[-1].append(row[mark.start() : position].replace("\\|", "|"))
    cells[-1].append(row[position:])
    return ["".join(parts) for parts in cells]


def _without_edges(cells: list[str]) -> list[str]:
    """A row may begin and end with a bar."""
    return cells[0 if cells[0] else 1 : None if cells[-1] else -1]


def _push_row(state: StateBlock, line: int, tag: str, cells: list[str], alignments: list[str]) -> None:
    state.push("tr_open", "tr", 1).map = [line, line + 1]
    for text, alignment in zip(cells, alignments, strict=False):
        cell = state.push(f"{tag}_open", tag, 1)
        if alignment:
            cell.attrSet("style", f"text-align:{alignment}")
        inline = state.push("inline", "", 0)
        inline.content = text
        inline.children = []
        state.push(f"{tag}_close", tag, -1)
    state.push("tr_close", "tr", -1)
