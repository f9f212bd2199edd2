"""Plain text, in whatever encoding it was saved."""

import codecs
import io
import locale
import re

from app.documents.document import Document, counted
from app.documents.limits import check_text_size
from engine.errors import RefusedError

MIN_CONFIDENCE = 0.1  # chardet's guesses below this are no better than chance
TIE_RATIO = 0.9  # a guess with this much of the best one's confidence is as good

# Terminals and crashes leave these in logs, where chardet takes them for signs of a binary file.
# No text, even in UTF-32, has six NULs in a row.
_LOG_NOISE = re.compile(rb"\x1b[\[\]]|\x1b\(B\x1b\[|\0{6,}")
_CUT_CHARACTER = re.compile(rb"[\xe0-\xf4][\x80-\xbf]{1,2}\Z")
_NULS_BETWEEN_WORDS = re.compile(r"(?<=\w)\0++(?=\w|\.?/)")
_UNREADABLE = "\N{REPLACEMENT CHARACTER}"


def read_text(name: str, content: bytes, encoding: str = "") -> Document:
    check_text_size(name, len(content))
    is_certain = False
    if not encoding:
        encoding, is_certain = _detect(name, content)
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace").read()
    notices = []
    if nuls := text.count("\0"):
        notices.append(f"The model does not get its {counted(nuls, 'NUL character')}.")
        text = _NULS_BETWEEN_WORDS.sub(" ", text).replace("\0", "")
    if unreadable := text.count(_UNREADABLE):
        notices.append(f"It has {counted(unreadable, 'unreadable character')}, shown as {_UNREADABLE}.")
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    if is_certain:
        return Document(text, notices=tuple(notices))
    return Document(text, notices=tuple(notices), encoding=codecs.lookup(encoding).name, source=content)


def own_code_page() -> str:
    """What Excel and Notepad save in on this computer. Systems that use UTF-8 get the most common one."""
    encoding = codecs.lookup(locale.getencoding()).name
    return "cp1252" if encoding in ("utf-8", "ascii") else encoding


def _detect(name: str, content: bytes) -> tuple[str, bool]:
    """The likeliest encoding, and whether it is certain."""
    import chardet

    sample = _LOG_NOISE.sub(b"", content)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        exclude_encodings=["utf-7", "hz"],  # ordinary ASCII can pass for these
    )
    encoding = guesses[0]["encoding"]
    if encoding is None or (content and not sample):
        raise RefusedError(
            f"{name} is a binary file. Branchline reads text, code, web pages, PDF, "
            "Office and OpenDocument files, RTF, EPUB and images."
        )
    if encoding.startswith(("utf-16", "utf-32")):
        has_byte_order_mark = encoding in ("utf-16", "utf-32")
        return encoding, has_byte_order_mark or len(sample) == len(content)
    if encoding.startswith(("utf-8", "ascii")):
        return "utf-8", True
    if _is_mostly_utf8(sample):
        return "utf-8", False
    own = own_code_page()
    best = guesses[0]["confidence"]
    is_tie = any(guess["encoding"] == own and guess["confidence"] >= TIE_RATIO * best for guess in guesses)
    if (best < MIN_CONFIDENCE or is_tie) and _UNREADABLE not in sample.decode(own, "replace"):
        return own, False
    return encoding, False


def _is_mostly_utf8(content: bytes) -> bool:
    """Text in a legacy code page forms a valid sequence of UTF-8 only now and then, by accident."""
    text = content.decode("utf-8", "replace")
    invalid = text.count(_UNREADABLE)
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    if _CUT_CHARACTER.search(content[-3:]):
        valid += 1
    return valid >= invalid > 0
