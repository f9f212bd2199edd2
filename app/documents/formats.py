"""Telling a file's format, and reading it in this process. `reader.py` does so in another."""

import os
import re
import stat
from pathlib import Path, PurePath

from msgspec.structs import replace

from app.documents.document import Document, Progress, Request, password_refusal
from app.documents.limits import check_length, check_size
from app.documents.text import read_text
from engine.errors import RefusedError

MAX_SOURCE_BYTES = 2**20  # a larger web page was saved from a browser, and is nobody's code
MARKUP_NOTICE = "The model gets its text, without markup, scripts or pictures."

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff"}
_WEB_SUFFIXES = {".html", ".htm", ".xhtml"}
_LEGACY_SUFFIXES = {".doc", ".xls"}  # programs that export "for Word" or "for Excel" often write HTML
_BINARY_SUFFIXES = {".pdf", ".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub"}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # how Office files before 2007 begin, and later ones with a password


def read_document(request: Request, progress: Progress = lambda fraction: None) -> Document:
    name = request.name
    content = _load(name, Path(os.fsdecode(request.path))) if request.path else request.content
    try:
        document = _read(request, content, progress) if content else Document()
    except RefusedError:
        raise
    except Exception as error:  # the libraries raise many kinds of error on a damaged file
        if "encrypt" in str(error).lower():
            raise password_refusal(name) from error
        raise RefusedError(f"{name} is damaged ({error}).") from error
    if document.images:
        return document
    return replace(document, text=checked_text(name, document.text, *document.notices))


def checked_text(name: str, text: str, *notices: str) -> str:
    """Within the limit, not blank, and without halves of characters, which could not be stored."""
    if not text.strip():
        raise RefusedError(" ".join([f"{name} holds no text.", *notices]))
    check_length(name, len(text))
    return text.encode(errors="replace").decode()


def is_web_page(name: str) -> bool:
    return PurePath(name).suffix.lower() in _WEB_SUFFIXES


def is_document(name: str) -> bool:
    """Whether its name says that it is read by a library, and not as plain text."""
    return PurePath(name).suffix.lower() in {
        *_BINARY_SUFFIXES,
        *_LEGACY_SUFFIXES,
        *IMAGE_SUFFIXES,
        ".ppt",
        ".rtf",
    }


def _load(name: str, path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise RefusedError(f"{name} is {'a folder' if path.is_dir() else 'not an ordinary file'}.")
        check_size(name, status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise RefusedError(f"Could not read {name}: {error.strerror}.") from error


def _read(request: Request, content: bytes, progress: Progress) -> Document:
    name = request.name
    suffix = PurePath(name).suffix.lower()
    if suffix in IMAGE_SUFFIXES or content.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff")):
        from app.documents.pictures import read_pictures

        return read_pictures(name, content, progress)
    match format := _format_of(content, suffix):
        case "pdf":
            from app.documents.pdf import read_pdf

            return read_pdf(name, content, progress)
        case "docx" | "xlsx" | "pptx" | "doc" | "xls" | "ppt":
            from app.documents.office import read_office

            return read_office(name, content, format)
        case "odt" | "ods" | "odp":
            from app.documents.open_formats import read_opendocument

            return read_opendocument(name, content, format)
        case "rtf":
            from app.documents.open_formats import read_rtf

            return read_rtf(content)
        case "epub":
            from app.documents.epub import read_epub

            return read_epub(name, content, progress)
    document = read_text(name, content, request.encoding)
    is_export = suffix in _LEGACY_SUFFIXES and re.match(r"\s*<", document.text)
    if is_web_page(name) and len(content) <= MAX_SOURCE_BYTES:
        document = replace(document, source=content)
    if (is_web_page(name) or is_export) and not request.keeps_markup:
        return _without_markup(name, document)
    return document


def _format_of(content: bytes, suffix: str) -> str | None:
    """By the content first, because a name can mislead. None for plain text."""
    if content.startswith((b"%PDF-", b"PK\x03\x04", b"{\\rtf", _COMPOUND_FILE)):
        import anydoc

        format: str | None = anydoc.format_from_bytes(content)
        if format == "xlsx" and content.startswith(_COMPOUND_FILE):
            return "xls"
        if format:
            return format
        if content.startswith(_COMPOUND_FILE) and suffix in (".doc", ".xls", ".ppt"):
            return suffix[1:]
    return suffix[1:] if suffix in _BINARY_SUFFIXES else None


def _without_markup(name: str, page: Document) -> Document:
    from app.documents.html import html_text

    text = html_text(name, page.text)
    if not text:  # an application that is all script
        return page
    return replace(page, text=text, notices=(*page.notices, MARKUP_NOTICE))
