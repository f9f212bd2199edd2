"""A button that copies a text, and shows a tick for a moment."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QToolButton

from app.ui.theme import set_icon
from app.ui.widgets import icon_button

TICK_MILLISECONDS = 1500


def copy_button(name: str, text: Callable[[], str], keys: str = "") -> QToolButton:
    def copy() -> None:
        QGuiApplication.clipboard().setText(text())
        set_icon(button, "check", "accent")
        QTimer.singleShot(TICK_MILLISECONDS, button, lambda: set_icon(button, "copy"))

    button = icon_button("copy", name, copy, keys)
    return button
