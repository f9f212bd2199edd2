"""Formulas inside a line, told apart from prices and shell variables."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from app.markdown.cjk import CJK

ENVIRONMENT = (
    r"(?:equation|displaymath|align(?:ed)?(?:at)?|flalign|gather(?:ed)?|multline|split|eqnarray"
    r"|d?cases|array|(?:small|[pbBvV])?matrix)\*?"
)

# A backslash takes the next character along, so "\\]" and "\$" close nothing. Each pattern stops at the
# next opening mark, so a text of many such marks is still read in linear time.
_BRACKETED = re.compile(
    r"\\\(((?:\\[^()]|[^\\])++)\\\)|\\\[((?:\\[^\[\]]|[^\\])++)\\\]|\$\$((?:\\.|[^$\\])++)\$\$(?!\$)",
    re.DOTALL,
)
_BARE = re.compile(
    rf"\\begin\{{({ENVIRONMENT})\}}(?:(?!\\begin\{{\1\}}).){{1,4000}}?\\end\{{\1\}}", re.DOTALL
)
_DOLLARS = re.compile(r"(?<![A-Za-z0-9])\$((?:\\.|[^$\\`])++)\$(?!\d)", re.DOTALL)

_SIGN = re.compile(r"\\[A-Za-z{|$%]|[=^_{<>≤≥≠∈]")
_WORD = re.compile(
    rf"(?<!\S)(?!(?:d[a-z]|sin|cos|tan|log|ln|exp|mod)\b)[^\W\d_]{{2,}}(?![^\s.,:;!?])|[{CJK}]"
)
_DANGLING = re.compile(r"(?<![\^_\\])[-+*/=(\[,:~–—]\Z")
_NAME_GOES_ON = re.compile(r"(?!(?:th|st|nd|rd|s)\b)[A-Za-z{]|_\w")


def add_inline_math(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "math", _math)


def formula_at(text: str, start: int, end: int) -> tuple[str, int] | None:
    """The LaTeX of the formula that starts here, and where it ends."""
    if match := _BRACKETED.match(text, start, end):
        latex = next(filter(None, match.groups())).strip()
        is_formula = match[1] is not None or not is_prose(latex)
        return (latex, match.end()) if latex and is_formula else None
    if match := _BARE.match(text, start, end):
        return match[0], match.end()
    if (match := _DOLLARS.match(text, start, end)) and _is_formula(match):
        return match[1].strip(), match.end()
    return None


def is_prose(text: str) -> bool:
    """Words, and no sign of mathematics. Drawn as a formula, they would lose their spaces."""
    is_one_name = text.isascii() and text.isalpha() and len(text) <= 3
    return not is_one_name and not _SIGN.search(text) and _WORD.search(text) is not None


def _is_formula(match: re.Match[str]) -> bool:
    """Whether two single dollars belong together."""
    inside = match[1]
    latex = inside.strip()
    if not latex or ("\n" in inside and "\\" not in inside):
        return False
    has_command = "\\" in latex or "^" in latex
    if _NAME_GOES_ON.match(match.string, match.end()) and not (inside == latex and has_command):
        return inside.isalpha() and len(inside) == 1  # "$x$axis", but not "$HOME/$USER"
    if inside.isascii() and inside.isalpha():
        return True
    if is_prose(latex) or ((latex[0].isdigit() or inside != latex) and _DANGLING.search(latex)):
        return False  # "$5 and 10$", "$5-$"
    if inside == latex or has_command:
        return True
    if not (inside[0].isspace() and inside[-1].isspace()):
        return "=" in latex and not latex[0].isdigit()
    before = match.string[max(0, match.start() - 2) : match.start()].strip()
    after = match.string[match.end() : match.end() + 2].strip()
    return not before[-1:].isdigit() and not (latex[0].isdigit() and after[:1].isdigit())  # "5 $", "$ 5"


def _math(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or not (found := formula_at(state.src, state.pos, state.posMax)):
        return False
    latex, end = found
    if not silent:
        state.push("math", "", 0).content = latex
    state.pos = end
    return True
