"""A reply as HTML that loads and runs nothing."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from app.markdown.mathml import mathml
from app.markdown.rules import PARSER


class _Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def math(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        latex = tokens[index].content
        return mathml(latex, inline=True) or f"<code>{escape(latex)}</code>"

    def formula(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return mathml(tokens[index].content, inline=False) or self.unclosed_formula(tokens, index)

    def unclosed_formula(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return f"<pre>{escape(tokens[index].content)}</pre>\n"

    def fence(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        token = tokens[index]
        caption = f'<div class="language">{escape(token.info)}</div>' if token.info.strip() else ""
        return f"{caption}<pre><code>{escape(token.content)}</code></pre>\n"


_RENDERER = _Renderer()


def html_of(markdown: str) -> str:
    tokens = PARSER.parse(markdown)
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            token.attrSet("value", token.info)  # a browser would number the items by itself
    return _RENDERER.render(tokens, PARSER.options, {})
