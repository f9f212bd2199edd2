"""A document's formulas. Each stands as its LaTeX until its image has been drawn."""

from collections import deque
from dataclasses import dataclass
from itertools import count

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCharFormat, QTextCursor, QTextDocument, QTextImageFormat

from app.ui.markdown.worker.client import worker
from app.ui.markdown.worker.jobs import Formula

LATEX = QTextCharFormat.Property.ImageAltText
MAX_SWAPS_PER_STEP = 8

_MIN_ROOM = 80
_SERIAL = QTextCharFormat.Property.UserProperty


@dataclass(frozen=True)
class _Placeholder:
    formula: Formula
    block_number: int
    serial: int  # in its text's format, by which it is found


@dataclass(frozen=True)
class _Room:
    """The width that a formula may take: a share of the document's, less some pixels."""

    share: float
    margins: float


class Formulas:
    def __init__(self, document: QTextDocument) -> None:
        self._document = document
        self._placeholders: deque[_Placeholder] = deque()  # in the order of the text
        self._serials = count(1)
        self._images: dict[str, tuple[QImage, _Room]] = {}  # by the name of their resource
        self._width = 0.0

    @property
    def awaited(self) -> Formula | None:
        return self._placeholders[0].formula if self._placeholders else None

    def write(self, cursor: QTextCursor, formula: Formula, as_text: QTextCharFormat) -> None:
        format = QTextCharFormat(as_text)
        if not worker().knows(formula):
            serial = next(self._serials)
            format.setProperty(_SERIAL, serial)
            self._placeholders.append(_Placeholder(formula, cursor.blockNumber(), serial))
        elif isinstance(image := worker().result(formula), QImage):
            self._insert_image(cursor, formula, image)
            return
        cursor.insertText(" ".join(formula.latex.split()), format)

    def fit_to(self, width: float) -> None:
        """Call it before the document is laid out at this width."""
        narrowest = min(width, self._width)
        self._width = width
        for name, (image, room) in self._images.items():
            if image.width() > _pixels(room, narrowest, image):
                self._provide(name)

    def forget_from(self, block_number: int) -> None:
        while self._placeholders and self._placeholders[-1].block_number >= block_number:
            self._placeholders.pop()

    def step(self) -> bool:
        """Puts in some of the images that are ready, or asks for the next. True if more may be ready."""
        for _ in range(MAX_SWAPS_PER_STEP):
            if (formula := self.awaited) is None:
                return False
            if not worker().knows(formula):
                worker().ask(formula)
                return False
            placeholder = self._placeholders.popleft()
            if isinstance(image := worker().result(formula), QImage):
                self._swap(placeholder, image)
        return True

    def _swap(self, placeholder: _Placeholder, image: QImage) -> None:
        block = self._document.findBlockByNumber(placeholder.block_number)
        for part in block.textFormats():
            if part.format.intProperty(_SERIAL) == placeholder.serial:
                cursor = QTextCursor(block)
                cursor.setPosition(block.position() + part.start)
                cursor.setPosition(cursor.position() + part.length, QTextCursor.MoveMode.KeepAnchor)
                self._insert_image(cursor, placeholder.formula, image)
                return

    def _insert_image(self, cursor: QTextCursor, formula: Formula, image: QImage) -> None:
        room = _room_at(cursor)
        name = f"formula:{image.cacheKey()}-{room.share}-{room.margins}"
        if name not in self._images:
            self._images[name] = image, room
            self._provide(name)
        format = QTextImageFormat()
        format.setName(name)
        format.setProperty(LATEX, f"${formula.latex}$" if formula.inline else f"$${formula.latex}$$")
        format.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignMiddle)
        cursor.insertImage(format)

    def _provide(self, name: str) -> None:
        """Qt can shrink an image as it paints, but then it drops thin strokes, and a plus becomes a minus."""
        image, room = self._images[name]
        if image.width() > (pixels := _pixels(room, self._width, image)):
            image = image.scaledToWidth(pixels, Qt.TransformationMode.SmoothTransformation)
        self._document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)


def _room_at(cursor: QTextCursor) -> _Room:
    if table := cursor.currentTable():
        format = table.format()
        column = format.columnWidthConstraints()[table.cellAt(cursor).column()]
        return _Room(column.rawValue() / 100, format.leftMargin() + 2 * format.cellPadding())
    return _Room(1, cursor.blockFormat().leftMargin() + cursor.blockFormat().rightMargin())


def _pixels(room: _Room, width: float, image: QImage) -> int:
    return int(max(_MIN_ROOM, room.share * width - room.margins - 1) * image.devicePixelRatio())
