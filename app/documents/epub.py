"""An EPUB book, which is web pages in a zip with a list of their order."""

import posixpath
import re
from urllib.parse import unquote

from app.documents.document import Document, Progress, picture_notices
from app.documents.html import html_text
from app.documents.package import Package, attribute
from app.documents.text import read_text
from engine.errors import RefusedError


def read_epub(name: str, content: bytes, progress: Progress) -> Document:
    package = Package(name, content)
    chapters = _chapters(package)
    if _encrypted(package).intersection(chapters):
        raise RefusedError(f"{name} is protected by DRM.")
    present = set(package.names(".*"))
    texts = []
    notices = []
    for index, chapter in enumerate(chapters):
        progress(index / len(chapters))
        if chapter not in present:
            notices.append(f"Its chapter {chapter} is missing from the file.")
        else:
            texts.append(html_text(name, _as_html(read_text(name, package.read(chapter)).text)))
    return Document(
        "\n\n".join(filter(None, texts)), notices=(*notices, *picture_notices(package.picture_count()))
    )


def _chapters(package: Package) -> list[str]:
    index_path = attribute(package.parse("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    index = package.parse(index_path)
    folder = posixpath.dirname(index_path)
    paths = {
        item.get("id"): posixpath.normpath(posixpath.join(folder, unquote(item.get("href", ""))))
        for item in index.iter("{*}item")
        if not item.get("media-type", "").startswith("image/")
    }
    return [paths[id] for entry in index.iter("{*}itemref") if (id := entry.get("idref")) in paths]


def _encrypted(package: Package) -> set[str]:
    """Encrypted fonts do not count, since books without DRM have those too."""
    lists = map(package.parse, package.names(r"META-INF/encryption\.xml"))
    return {unquote(attribute(entry, "URI")) for root in lists for entry in root.iter("{*}CipherReference")}


def _as_html(xhtml: str) -> str:
    """The title repeats in every chapter. In HTML an empty `<script/>` would swallow all that follows."""
    return re.sub(r"<(?:script|style|title|textarea)\b[^<>]*/>|<title>[^<]*</title>", "", xhtml)
