"""Chinese, Japanese and Korean put no spaces around words, which several of Markdown's rules rely on."""

import re

# For use inside a regular expression's brackets: the letters, and the full-width punctuation.
CJK = "\u1100-\u11ff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
CJK_CHARACTER = re.compile(f"[{CJK}]")
