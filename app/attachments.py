"""A file that the user attaches, as text or as an image. The readers are imported when first needed."""

import io
import math
import zipfile
from collections.abc import Iterable
from pathlib import Path

from app.store.records import Attachment
from engine.chat import MOST_CHARACTERS
from engine.errors import RefusedError

MOST_FILE_BYTES = 100 * 2**20
MOST_TEXT_BYTES = 4 * MOST_CHARACTERS  # more cannot be within the limit in any encoding

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff"}


def read_attachments(paths: Iterable[Path]) -> tuple[tuple[Attachment, ...], str]:
    """Those that can be read, and what is wrong with the others."""
    attachments, problems = [], []
    for path in paths:
        try:
            attachments.append(read_attachment(path))
        except RefusedError as error:
            problems.append(str(error))
    return tuple(attachments), "\n".join(problems)


def read_attachment(path: Path) -> Attachment:
    try:
        _check_size(path.name, path.stat().st_size)
        if path.suffix.lower() in _IMAGE_SUFFIXES:
            return image_attachment(path.name, path.read_bytes())
        reader = {".pdf": _read_pdf, ".docx": _read_docx}.get(path.suffix.lower())
        text = reader(path) if reader else decode_text(path.read_bytes(), path.name)
    except RefusedError:
        raise
    except OSError as error:
        raise RefusedError(f"Could not read {path.name}: {error.strerror}.") from error
    except Exception as error:  # the parsers raise many kinds of error on a damaged file
        raise RefusedError(f"{path.name} is damaged or protected by a password ({error}).") from error
    return text_attachment(path.name, text)


def text_attachment(name: str, text: str) -> Attachment:
    if not text.strip():
        raise RefusedError(f"{name} holds no text.")
    if len(text) > MOST_CHARACTERS:
        raise RefusedError.past(MOST_CHARACTERS, name, len(text), "characters")
    return Attachment(name, text.encode(errors="replace").decode())


def image_attachment(name: str, content: bytes) -> Attachment:
    from engine.images import prepare_image

    return Attachment(name, image=prepare_image(content, name))


def decode_text(content: bytes, name: str) -> str:
    import chardet

    if len(content) > MOST_TEXT_BYTES:
        raise RefusedError(f"{name} is too long for a text; the limit is {MOST_CHARACTERS:,} characters.")
    found = chardet.detect(content, max_bytes=len(content) + 1, prefer_superset=True)
    if found["encoding"] is None:
        raise RefusedError(
            f"{name} is a binary file. Branchline reads text, code, Markdown, PDF, docx and images."
        )
    return io.TextIOWrapper(io.BytesIO(content), found["encoding"], errors="replace").read()


def _check_size(name: str, size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise RefusedError.past(MOST_FILE_BYTES // 2**20, name, math.ceil(size / 2**20), "MiB")


def _read_pdf(path: Path) -> str:
    from pypdf import PdfReader

    text = "\n\n".join(page.extract_text() for page in PdfReader(path).pages)
    if not text.strip():
        raise RefusedError(f"{path.name} looks like a scan: it has no text. Run it through OCR first.")
    return text


def _read_docx(path: Path) -> str:
    from docx import Document
    from docx.table import Table

    with zipfile.ZipFile(path) as archive:
        _check_size(path.name, sum(member.file_size for member in archive.infolist()))
    return "\n".join(
        "\n".join(" | ".join(cell.text for cell in row.cells) for row in part.rows)
        if isinstance(part, Table)
        else part.text
        for part in Document(str(path)).iter_inner_content()
    )
