"""A formula as pixels."""

from xml.etree.ElementTree import Element, tostring

from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from app.ui.markdown.worker.jobs import Formula, Label, Picture
from app.ui.markdown.worker.typesetting import LABEL_TAG, svg_of

MAX_PIXELS = 4_000_000
MAX_SIDE_EMS = 120  # a wider formula would be too small to read once it is fitted to the window


def draw_formula(formula: Formula) -> Picture | None:
    if (svg := svg_of(formula)) is None:
        return None
    box = QRectF(*map(float, svg.attrib["viewBox"].split()))
    if box.isEmpty() or max(box.width(), box.height()) > MAX_SIDE_EMS * formula.pixel_size:
        return None
    size = (box.size() * formula.scale).toSize()
    if not 0 < size.width() * size.height() <= MAX_PIXELS:
        return None
    labels = [_label(element, box) for element in svg.findall(LABEL_TAG)]
    svg[:] = [element for element in svg if element.tag != LABEL_TAG]
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(QByteArray(tostring(svg))).render(painter)
    return Picture(size.width(), size.height(), bytes(image.constBits()), labels)


def _label(element: Element, box: QRectF) -> Label:
    return Label(
        element.text or "",
        left=float(element.attrib["x"]) - box.left(),
        baseline=float(element.attrib["y"]) - box.top(),
        width=float(element.attrib["width"]),
        pixel_size=float(element.attrib["size"]),
        color=element.attrib["fill"],
    )
