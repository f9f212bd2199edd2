"""A zip of XML parts, which is what Office, OpenDocument and EPUB files are."""

import io
import re
import zipfile
from collections.abc import Callable

from lxml import etree

from app.documents.limits import check_size

Element = etree._Element

_PICTURE = re.compile(r"(?i)(?!Thumbnails/|docProps/).*\.(png|jpe?g|gif|bmp|tiff?|webp|svg|emf|wmf)")


class Package:
    def __init__(self, name: str, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._edited: dict[str, bytes] = {}
        check_size(f"{name}, unpacked,", sum(part.file_size for part in self._archive.infolist()))

    def names(self, pattern: str) -> list[str]:
        return [name for name in self._archive.namelist() if re.fullmatch(pattern, name)]

    def picture_count(self) -> int:
        return sum(1 for name in self._archive.namelist() if _PICTURE.fullmatch(name))

    def read(self, name: str) -> bytes:
        return self._edited.get(name) or self._archive.read(name)

    def parse(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.read(name), parser)

    def edit(self, pattern: str, change: Callable[[Element], None]) -> None:
        """Changes the parts in memory, never the file."""
        for name in self.names(pattern):
            root = self.parse(name)
            change(root)
            self.replace(name, etree.tostring(root, encoding="UTF-8", xml_declaration=True))

    def replace(self, name: str, content: bytes) -> None:
        self._edited[name] = content

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name in self._archive.namelist():
                archive.writestr(name, self.read(name))
        return file.getvalue()


def local_name(element: Element) -> str:
    """Strict Open XML differs from the usual kind in its namespaces, so they are never compared."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """The name is matched without its namespace."""
    pairs = element.items() if element is not None else []
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), default)
