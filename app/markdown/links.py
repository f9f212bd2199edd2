"""Links to the web and to mail. Any other link stays text, and an image is only a link."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from app.markdown.cjk import CJK

SCHEMES = ("http", "https", "mailto")

_URL_START = r"https?://|www\."
# Chinese and Japanese go on after an address without a space, so they belong to it only after "/" or "=".
_URL_CHARACTER = rf"(?:[^\s<>\[\]()`\"|\\‘’“”«»…—،{CJK}]|(?<=[/=])(?:(?=\w)[{CJK}])+)"
_BARE_URL = re.compile(
    rf"(?<![A-Za-z0-9./@])(?:{_URL_START})(?=\w)(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\))++"
)
_SENTENCE_PUNCTUATION = ".,:;!?'*_~"


def add_links(parser: MarkdownIt) -> None:
    parser.validateLink = _can_be_opened  # type: ignore[method-assign]
    stops = parser.inline.terminator_re.pattern  # where the rule for plain text lets the others look
    parser.inline.terminator_re = re.compile(f"{stops}|{_URL_START}")
    parser.inline.ruler.after("text", "bare_url", _bare_url)
    parser.core.ruler.push("spell_out_links", _spell_out_links)


def _can_be_opened(url: str) -> bool:
    scheme, colon, _ = url.partition(":")
    return bool(colon) and scheme.lower() in SCHEMES


def _bare_url(state: StateInline, silent: bool) -> bool:
    if state.linkLevel or (match := _BARE_URL.match(state.src, state.pos, state.posMax)) is None:
        return False
    url = match[0].rstrip(_SENTENCE_PUNCTUATION)
    if not silent:
        address = url if url.startswith("http") else f"https://{url}"
        state.push("link_open", "a", 1).attrSet("href", state.md.normalizeLink(address))
        state.push("text", "", 0).content = url
        state.push("link_close", "a", -1)
    state.pos += len(url)
    return True


def _spell_out_links(state: StateCore) -> None:
    for token in state.tokens:
        if token.children and "](" in token.content:
            token.children = list(_spelled_out(token.children))


def _spelled_out(tokens: list[Token]) -> Iterator[Token]:
    """A title, an image's description, and the address of a link without words become visible text."""
    links: list[Token] = []  # those that are open
    for index, token in enumerate(tokens):
        if token.type == "image":
            label = [_text(f"[image: {token.content or token.attrs['src']}]")]
            opening = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            yield from label if links else [opening, *label, Token("link_close", "a", -1)]
            yield from _title(token)
        elif token.type == "link_close":
            link = links.pop()
            if tokens[index - 1] is link:
                yield _text(str(link.attrs["href"]) or "[]()")
            yield token
            yield from _title(link)
        else:
            if token.type == "link_open":
                links.append(token)
            yield token


def _title(token: Token) -> list[Token]:
    return [_text(f" ({token.attrs['title']})")] if token.attrs.get("title") else []


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
