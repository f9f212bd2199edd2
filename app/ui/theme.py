"""Colours, icons and the style sheet."""

from functools import cache
from importlib.resources import files
from string import Template

import msgspec
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication

from app.settings import ThemeChoice

RESOURCES = files("resources")
ICON_SIZE = QSize(17, 17)
_ICON_PROPERTY = "themed_icon"


class Colors(msgspec.Struct, frozen=True):
    page: str
    side: str
    raised: str
    hover: str
    line: str
    text: str
    muted: str
    accent: str
    on_accent: str
    accent_soft: str
    warm: str
    error: str
    error_soft: str
    found: str
    differing: str
    code_style: str


@cache
def _load(name: str) -> Colors:
    return msgspec.json.decode((RESOURCES / "themes" / f"{name}.json").read_bytes(), type=Colors)


def colors() -> Colors:
    """Those of the theme in force, which the application's palette tells."""
    return _load("dark" if QApplication.palette().window().color().lightness() < 128 else "light")


def reading_font(zoom_percent: int) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(max(10.5, font.pointSizeF() * 1.1) * zoom_percent / 100)
    return font


def icon(name: str, color: str = "muted") -> QIcon:
    return _icon(name, getattr(colors(), color), colors().line)


@cache
def _icon(name: str, color: str, disabled_color: str) -> QIcon:
    drawing = (RESOURCES / "icons" / f"{name}.svg").read_text("utf-8")
    made = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, color), (QIcon.Mode.Disabled, disabled_color)):
        renderer = QSvgRenderer(drawing.replace("currentColor", ink).encode())
        for scale in (1, 2, 3):  # for each density of screen
            pixmap = QPixmap(ICON_SIZE * scale)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            made.addPixmap(pixmap, mode)
    return made


def set_icon(button: QAbstractButton, name: str, color: str = "muted") -> None:
    """An icon that changes with the theme."""
    button.setProperty(_ICON_PROPERTY, [name, color])
    button.setIconSize(ICON_SIZE)
    button.setIcon(icon(name, color))


def apply_theme(choice: ThemeChoice) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    system_theme = "dark" if system_is_dark else "light"
    chosen = _load(system_theme if choice == "system" else choice)
    if application.styleSheet() and chosen == colors():
        return
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.raised), QColor(chosen.page))
    for color, roles in (
        (chosen.page, [role.Window, role.Base]),
        (chosen.text, [role.WindowText, role.Text, role.ButtonText]),
        (chosen.muted, [role.PlaceholderText]),
        (chosen.accent, [role.Highlight, role.Link, role.Accent]),
        (chosen.on_accent, [role.HighlightedText]),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.muted))
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(palette)
    sheet = Template((RESOURCES / "themes" / "style.qss").read_text("utf-8"))
    icons = str(RESOURCES / "icons").replace("\\", "/")
    points = application.font().pointSizeF()
    sizes = {"large": round(points * 1.6), "small": round(points * 0.92, 1)}
    application.setStyleSheet(sheet.substitute(msgspec.structs.asdict(chosen) | sizes, icons=icons))
    for widget in application.allWidgets():
        if isinstance(widget, QAbstractButton) and (themed := widget.property(_ICON_PROPERTY)):
            widget.setIcon(icon(*themed))
