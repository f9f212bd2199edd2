"""`branchline extract`: the text that a model would get from a file."""

import sys
from contextlib import closing
from pathlib import Path

from app.documents.document import counted, request_for
from app.documents.reader import Reader

_INTERRUPTED = 130


def extract(path: Path, encoding: str, keeps_markup: bool) -> int:
    request = request_for(path, encoding, keeps_markup)
    try:
        with closing(Reader()) as reader:
            document = reader.read(request, _show_progress)
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        _show_progress(None)
    notices = list(document.notices)
    if document.encoding and not encoding:
        notices.append(
            f"Its encoding is in doubt. It was read as {document.encoding}; --encoding sets another."
        )
    if document.images:
        notices.append(f"The model gets {counted(len(document.images), 'picture')}, and no text.")
    for notice in notices:
        print(f"branchline: {request.name}: {notice}", file=sys.stderr)
    try:
        print(document.text, end="\n" if document.text[-1:] not in "\n" else "", flush=True)
    except BrokenPipeError:  # whoever was reading has had enough
        sys.stdout = None
    return 0


def _show_progress(fraction: float | None) -> None:
    """On a terminal's last line, which None clears."""
    if sys.stderr.isatty():
        line = "" if fraction is None else f"Reading: {fraction:.0%}"
        print(f"{line:<14}", end="\r", file=sys.stderr, flush=True)
