"""LaTeX as an image."""

from functools import lru_cache

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

_LARGEST_PIXELS = 4000


@lru_cache(256)
def formula_image(latex: str, pixel_size: int, color: str, inline: bool, scale: float) -> QImage | None:
    """None if it is not a formula that can be drawn."""
    import ziamath

    ziamath.config.svg2 = False  # QtSvg draws no <symbol>
    try:
        svg = ziamath.Latex(latex, size=pixel_size, color=color, inline=inline).svg()
    except Exception:  # the LaTeX parser's errors share no base
        return None
    renderer = QSvgRenderer(QByteArray(svg.encode()))
    size = renderer.defaultSize() * scale
    if size.isEmpty() or max(size.width(), size.height()) > _LARGEST_PIXELS:
        return None
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        renderer.render(painter)
    image.setDevicePixelRatio(scale)
    return image
