"""From the child's picture of a formula to an image."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter

from app.ui.markdown.worker.jobs import Label, Picture


def image_of(picture: Picture, scale: float) -> QImage:
    format = QImage.Format.Format_ARGB32_Premultiplied
    image = QImage(picture.pixels, picture.width, picture.height, format).copy()
    image.setDevicePixelRatio(scale)
    with QPainter(image) as painter:
        for label in picture.labels:
            _draw_label(painter, label)
    return image


def _draw_label(painter: QPainter, label: Label) -> None:
    """The child could only estimate its width, so it is centred in that room, or narrowed to fit."""
    font = QFont()
    font.setPixelSize(max(1, round(label.pixel_size)))
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    width = max(1, QFontMetricsF(font).horizontalAdvance(label.text))
    painter.resetTransform()
    painter.translate(label.left + label.width / 2, label.baseline)
    painter.scale(min(1, max(1, label.width) / width), 1)
    painter.setFont(font)
    painter.setPen(QColor(label.color))
    painter.drawText(QPointF(-width / 2, 0), label.text)
