"""A check on the readers: paragraphs that are in a package, but not in the text that was read from it.

No library reads every place where an office program can put text. Whatever one passes over, such as
a comment, a diagram or a text box on a sheet, is added at the end.
"""

import re

from app.documents.package import Element, Package, attribute, local_name

HEADING = "[Other text in the file]"

_PARTS = (
    r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml"
    r"|ppt/(slides|notesSlides|comments)/[^/]+\.xml"
    r"|xl/(drawings|threadedComments)/[^/]+\.xml"
    r"|(word|ppt|xl)/(charts/chart|diagrams/data)\d*\.xml"
    r"|(Object \d+/)?content\.xml|styles\.xml"
)
_PARAGRAPHS = {"p", "h", "cm", "threadedComment"}
_GAPS = {"tab", "ptab", "br", "cr", "s", "line-break", "noBreakHyphen", "sym"}
# Deleted text, second copies for older programs, and what only tells the program how to draw.
_NOT_TEXT = {
    *("del", "moveFrom", "tracked-changes", "Fallback", "instrText", "delInstrText", "fldData", "fld"),
    *("posOffset", "align", "pctWidth", "pctHeight", "pctPosHOffset", "pctPosVOffset", "binary-data"),
    *("note-citation", "page-number", "page-count", "sheet-name", "creator", "creator-initials", "date"),
}


def with_leftovers(text: str, package: Package) -> str:
    known = _words(text)
    missing = []
    for name in package.names(_PARTS):
        for pieces in _paragraphs(package.parse(name)):
            if _is_missing(pieces, known):
                missing.append(" ".join("".join(pieces).split()))
    return "\n".join([text, "", HEADING, *dict.fromkeys(missing)]).lstrip() if missing else text


def _is_missing(pieces: list[str], known: set[str]) -> bool:
    """A word can be stored in several pieces, and a reader may give it whole or piece by piece."""
    words = _words("".join(pieces)) - known
    if not words:
        return False
    unknown = " ".join(words)
    return any(fragment in unknown for fragment in _words(" ".join(pieces)) - known)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _paragraphs(root: Element) -> list[list[str]]:
    """Each as the pieces of its text. A paragraph inside another, as in a text box, is one of its own."""
    found: list[list[str]] = []

    def visit(element: Element, pieces: list[str] | None) -> None:
        name = local_name(element)
        if name in _PARAGRAPHS:
            pieces = []
            found.append(pieces)
        if pieces is not None:
            pieces.append(" " if name in _GAPS else element.text or "")
        for child in element:
            if local_name(child) not in _NOT_TEXT and attribute(child, "placeholder") != "true":
                visit(child, pieces)
            if pieces is not None and child.tail:
                pieces.append(child.tail)

    visit(root, None)
    return found
