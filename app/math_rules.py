"""The four ways in which models write formulas, as markdown-it rules."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# Between single dollars there is no space just inside and no digit just after, so prices stay prices.
_INLINE = re.compile(
    r"\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]|\$\$([^$]{1,1000})\$\$|(?<!\w)\$(?!\s)([^$\n`]{1,300})(?<![\s\\])\$(?!\w)",
    re.DOTALL,
)
_DISPLAY = re.compile(
    r"(?:\\\[((?:(?!\\\]).){1,4000})\\\]|\$\$([^$]{1,4000})\$\$)[ \t]*$", re.DOTALL | re.MULTILINE
)
# Still streaming in. Its lines must not be taken for other blocks meanwhile.
_UNCLOSED = re.compile(r"(?:\\\[|\$\$) *\n((?:(?!\\\]|\$\$).){1,4000})", re.DOTALL)


def add_math(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "math", _inline)
    parser.block.ruler.before("fence", "formula", _display, {"alt": ["paragraph"]})


def _inline(state: StateInline, silent: bool) -> bool:
    if (match := _INLINE.match(state.src, state.pos, state.posMax)) is None:
        return False
    if not silent:
        state.push("math", "", 0).content = next(filter(None, match.groups())).strip()
    state.pos = match.end()
    return True


def _display(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    extent = state.bMarks[line] + state.tShift[line], state.eMarks[end_line - 1]
    closed = _DISPLAY.match(state.src, *extent)
    if (match := closed or _UNCLOSED.fullmatch(state.src, *extent)) is None:
        return False
    if not silent:
        state.line = line + match[0].count("\n") + 1
        token = state.push("formula" if closed else "code_block", "", 0)
        token.content, token.map = next(filter(None, match.groups())).strip(), [line, state.line]
    return True
