"""Formulas on lines of their own, whose lines must not be taken for lists, quotations or rules."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from app.markdown.inline_math import ENVIRONMENT, formula_at, is_prose

MAX_FORMULA_LINES = 100
UNSETTLED_LINE = "unsettled_line"  # in `env`: the first line that more text could yet make into a formula

_OPENER = re.compile(rf"\$\$(?!\$)|\\\[|\\begin\{{{ENVIRONMENT}\}}")
_MARK = re.compile(r"[$`]|\\.")
_CODE_SPAN = re.compile(r"(`++).*?\1")
_OTHER_BLOCK = re.compile(r"```|~~~|#{1,6} ")
_LIST_ITEM = re.compile(r"(?:[-+*]|\d+[.)]) ")


@dataclass(frozen=True)
class _Body:
    latex: str
    last_line: int
    text_after: str | None  # what follows the closing mark on its line. None if there is no such mark


def add_display_math(parser: MarkdownIt) -> None:
    parser.block.ruler.before("paragraph", "formula", _formula, {"alt": ["paragraph"]})


def line_text(state: StateBlock, line: int) -> str:
    """The line comes without the markers of the lists and quotations that it is in."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _formula(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    text = line_text(state, line)
    if (opener := _opener(text)) is None:
        return False
    if silent:  # the paragraph above ends here, whatever is still to come
        return True
    body = _body(state, line, end_line, opener)
    if body.last_line >= len(state.bMarks) - 2:
        state.env.setdefault(UNSETTLED_LINE, line)
    text_before = text[: opener.start()].strip()
    is_closed = body.text_after is not None
    is_streaming = body.last_line == end_line and not text_before and "\n\n" not in body.latex
    if not (is_closed or is_streaming) or not body.latex or any(map(is_prose, body.latex.split("\n\n"))):
        return False
    state.line = min(body.last_line + 1, end_line)
    _push_paragraph(state, text_before, line)
    token = state.push("formula" if is_closed else "unclosed_formula", "", 0)
    token.content = body.latex
    token.map = [line, state.line]
    _push_paragraph(state, body.text_after or "", line)
    return True


def _opener(text: str) -> re.Match[str] | None:
    """The mark of a formula that is the whole line, or that the line leaves open."""
    if not _OPENER.search(text):
        return None
    position = 0
    while mark := _MARK.search(text, position):
        opener = _OPENER.match(text, mark.start())
        if found := formula_at(text, mark.start(), len(text)):
            position = found[1]
            if mark.start() == 0 and position == len(text):
                return opener
        elif code := _CODE_SPAN.match(text, mark.start()):
            position = code.end()
        elif opener:
            return None if _closer(opener[0]).search(text, opener.end()) else opener
        elif mark[0] in ("$", "\\(", "`"):  # it may be inside an inline formula that goes on below
            return None
        else:
            position = mark.end()
    return None


def _closer(opener: str) -> re.Pattern[str]:
    """The pattern's group is the closing mark, after any number of line breaks."""
    mark = {"$$": "$$", "\\[": "\\]"}.get(opener) or opener.replace("begin", "end")
    return re.compile(rf"(?<!\\)(?:\\\\)*+({re.escape(mark)})")


def _body(state: StateBlock, first: int, end_line: int, opener: re.Match[str]) -> _Body:
    is_environment = opener[0].startswith("\\begin")  # its marks are part of its LaTeX
    closer = _closer(opener[0])
    lines = [opener[0]] if is_environment else [""]
    text = opener.string[opener.end() :]
    line = first
    while (found := closer.search(text)) is None:
        lines[-1] += text
        line += 1
        if line == end_line:
            return _Body("\n".join(lines).strip(), line, None)
        text = line_text(state, line)
        leaves_item = state.sCount[line] < state.blkIndent and _LIST_ITEM.match(text)
        opens_another = opener[0] != "$$" and text.startswith(opener[0])
        if leaves_item or opens_another or _OTHER_BLOCK.match(text) or line - first > MAX_FORMULA_LINES:
            return _Body("", line, None)
        lines.append("")
    lines[-1] += text[: found.end() if is_environment else found.start(1)]
    return _Body("\n".join(lines).strip(), line, text[found.end() :].strip())


def _push_paragraph(state: StateBlock, text: str, line: int) -> None:
    if text:
        state.push("paragraph_open", "p", 1).map = [line, state.line]
        inline = state.push("inline", "", 0)
        inline.content = text
        inline.children = []
        state.push("paragraph_close", "p", -1)
