"""Bold, italics and strikethrough in Chinese, Japanese and Korean.

CommonMark ignores a marker between punctuation and a letter, as in `**注意:**请`, and expects a space there.
"""

from functools import partial

from markdown_it import MarkdownIt
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

from app.markdown.cjk import CJK_CHARACTER


def add_cjk_emphasis(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", partial(_markers, emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", partial(_markers, strikethrough.tokenize))


def _markers(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    start = state.pos
    count = len(state.delimiters)
    if not rule(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos] if state.pos < state.posMax else " "
    if state.src[start] != "_" and CJK_CHARACTER.search(before + after):
        for delimiter in state.delimiters[count:]:
            delimiter.open = not after.isspace()
            delimiter.close = not before.isspace()
    return True
