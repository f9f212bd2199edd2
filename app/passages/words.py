"""The words of passages and of questions, as SQLite's full-text index takes them."""

import re
import unicodedata

MAX_TERMS = 64  # of one question; a longer one is searched for by its beginning and its end

# These scripts have no spaces between words, or join particles to them.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+")
_CAMEL_CASE = re.compile(r"\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+\b")
_CAPITAL = re.compile(r"(?=[A-Z])")
_TERM = re.compile(r"[^\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u3004\u3008-\u3020]+")  # all but punctuation
_COMMON = frozenset(
    """a about an and are as at be been by can could did do does for from had has have how i if in is it its
    me my of on or s should so t that the their them there these they this to was we were what when where
    which who why will with would you your""".split()  # noqa: SIM905
)


def indexed(text: str) -> str:
    """Unspaced text becomes its characters and their pairs, and `taxRate` is also `tax Rate`."""
    text = unicodedata.normalize("NFKC", text.encode(errors="replace").decode())
    text = _CAMEL_CASE.sub(lambda name: f"{name[0]} {_CAPITAL.sub(' ', name[0])}", text)
    return _UNSPACED.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", text)


def terms_of(question: str) -> list[str]:
    """Its words, each once. The commonest in English are left out, unless it has no others."""
    terms = list(dict.fromkeys(_TERM.findall(indexed(question.replace("\0", " ")).lower())))
    return [term for term in terms if term not in _COMMON] or terms


def expression(question: str) -> str:
    """Matches the passages that have any of its words. It is empty if there are none."""
    terms = terms_of(question)
    if len(terms) > MAX_TERMS:
        terms = terms[: MAX_TERMS // 2] + terms[-MAX_TERMS // 2 :]
    return " OR ".join(f'"{term}"' for term in terms)


def is_latin(question: str) -> bool:
    """Whether most of its letters are. The embedding model knows English, and no other script at all."""
    letters = [character for character in question if character.isalpha()]
    return sum(map(str.isascii, letters)) > len(letters) / 2


def _pairs(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)]
