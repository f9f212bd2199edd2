"""From a model's LaTeX to the part of it that latex2mathml knows, and a check that no word was lost."""

import re
from collections import Counter
from unicodedata import normalize

MAX_FORMULA_CHARACTERS = 4000

_LENGTH = r"-?\s*[\d.]+\s*(?:pt|em|ex|mm|cm|in|mu|px)"
_REWRITES = [
    (rf"\\\\\*?\s*\[\s*(?:{_LENGTH}|\\[a-z]+)\s*\]", r"\\\\ "),  # extra space between two rows
    (r"\\(?:nonumber|notag)\b|\\label\{[^{}]*\}", ""),
    (r"\\text\{\}", "{}"),
    (r"\\binom\{", r"\\binom {"),  # keeps ziamath from a rewrite of its own that miscounts braces
    (r"\\(?:begin|end)\{(?:equation|displaymath)\*?\}", ""),
    (r"\\begin\{align(?:ed)?at\*?\}\{\d+\}", r"\\begin{align*}"),
    (r"\\(begin|end)\{(?:align(?:ed)?(?:at)?|flalign|split|eqnarray)\*?\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{(?:gather(?:ed)?|multline)\*?\}", r"\\\1{matrix}"),
    (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
    (r"\\tag\*?\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"(?<!\\)%", r"\\%"),  # a model means per cent, and a comment would hide the rest of the line
]
_MACRO = re.compile(r"\\(?:def|let|(?:re)?new(?:command|environment))\b")  # these can expand without end
# What says how a formula looks, and is not itself shown.
_MARKUP = re.compile(
    r"\\begin\{(?:sub)?array\}\s*\{[^{}]*\}"
    r"|\\(?:begin|end|(?:text)?color|colorbox|[hvm]space\*?|[hv]?phantom)\s*\{[^{}]*\}"
    rf"|\\(?:m?kern|[hm]skip)\s*{_LENGTH}|\\rule(?:\{{{_LENGTH}\}})+|\\mathbb\s*\{{1\}}|\\[A-Za-z]+|\\.",
    re.DOTALL,
)


def simplified(latex: str) -> str:
    """Raises ValueError if it is not to be drawn."""
    if len(latex) > MAX_FORMULA_CHARACTERS or _MACRO.search(latex):
        raise ValueError("The formula is too long, or defines a macro.")
    for pattern, replacement in _REWRITES:
        latex = re.sub(pattern, replacement, latex)
    return latex.strip()


def shows_everything(latex: str, shown: str) -> bool:
    """The converter passes over what it does not understand. Such a formula is better left as LaTeX."""
    return _letters(_MARKUP.sub("", latex)) <= _letters(shown)


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, normalize("NFKD", text)))
