"""CommonMark as models write it. Raw HTML is text, and nothing that was written is hidden."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, fence, list_block, paragraph
from markdown_it.rules_inline import StateInline

from app.markdown.direction import add_direction
from app.markdown.display_math import add_display_math
from app.markdown.emphasis import add_cjk_emphasis
from app.markdown.inline_math import add_inline_math
from app.markdown.links import add_links
from app.markdown.tables import add_tables

MAX_DEPTH = 32  # a quotation counts as one level, and a list as two

_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def _too_deep(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Further markers stay as text. At its own limit, markdown-it would drop the rest of the reply."""
    if state.level < MAX_DEPTH:
        return False
    would_nest = any(rule(state, line, end_line, True) for rule in (blockquote, list_block))
    return would_nest and paragraph(state, line, end_line, silent)


def _note_item_width(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Keeps how far a list item's text is indented, so that the window can resume inside the item."""
    if state.tokens and state.tokens[-1].type == "list_item_open":
        state.tokens[-1].meta["width"] = state.blkIndent - state.listIndent
    return False


def _fence(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Keeps how far the fence is indented, so that the window can resume inside it."""
    is_fence = fence(state, line, end_line, silent)
    if is_fence and not silent:
        state.tokens[-1].meta["spaces"] = state.sCount[line] - state.blkIndent
    return is_fence


def _line_break(state: StateInline, silent: bool) -> bool:
    """The one HTML tag that is obeyed, since a table's cell has no other way to break a line."""
    if (match := _LINE_BREAK.match(state.src, state.pos, state.posMax)) is None:
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = match.end()
    return True


def _make_parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "tasklists": True, "maxNesting": MAX_DEPTH + 2}
    parser = MarkdownIt("commonmark", options)
    parser.enable("strikethrough")
    # A model means "---" under a line as a rule. A line such as "[1]: text" would vanish as a reference.
    parser.disable(["lheading", "reference"])
    parser.block.ruler.before("code", "item_width", _note_item_width)
    parser.block.ruler.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.before("blockquote", "too_deep", _too_deep)
    parser.inline.ruler.before("autolink", "line_break", _line_break)
    for add in (add_tables, add_display_math, add_inline_math, add_cjk_emphasis, add_links, add_direction):
        add(parser)
    parser.parse("a")  # the first use builds its lists of rules, which two threads must not do at once
    return parser


PARSER = _make_parser()
