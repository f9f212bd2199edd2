"""Small widgets and layouts. Whatever text they are given stays text."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFrame,
    QGridLayout,
    QLabel,
    QLayout,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
)

from app.ui.theme import set_icon

Widget = TypeVar("Widget", bound=QWidget)
STRETCH = None
Item = QWidget | QLayout | None
Entries = Mapping[str, Callable[[], object]]  # of a menu: what each text does


def having(widget: Widget, **properties: object) -> Widget:
    """Set inherited Qt properties, which PySide's type stubs do not allow in a constructor."""
    for name, value in properties.items():
        if not widget.setProperty(name, value):
            raise AttributeError(name)
    return widget


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is rich text, so this is always rich text, with the content escaped."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>'


def literal(text: str) -> str:
    """For buttons and menus, where & marks a shortcut."""
    return text.replace("&", "&&")


def label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setObjectName(style)
    return widget


def button(text: str, on_click: Callable[[], object] | None, style: str = "", icon: str = "") -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setObjectName(style)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        set_icon(widget, icon)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def icon_button(icon: str, name: str, on_click: Callable[[], object] | None, keys: str = "") -> QToolButton:
    widget = QToolButton()
    widget.setAccessibleName(name)
    widget.setToolTip(f"{name} ({keys})" if keys else name)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    set_icon(widget, icon)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def menu_of(parent: QWidget, entries: Entries) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for text, act in entries.items():
        menu.addAction(text, act)
    return menu


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """Set a property that the style sheet selects by. Qt does not restyle the widget by itself."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


def frame(style: str, layout: QLayout) -> QFrame:
    widget = QFrame()
    widget.setObjectName(style)
    widget.setLayout(layout)
    return widget


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """An ignored event goes on to the widget's parent."""
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False


def scrolling(layout: QLayout) -> QScrollArea:
    """The wheel scrolls the page, and does not change the settings that pass under the pointer."""
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(frame("clear", layout))
    guard = _WheelGuard(area)
    for child in area.findChildren(QWidget):
        if isinstance(child, QAbstractSpinBox | QComboBox | QSlider):
            child.installEventFilter(guard)
    return area


def row(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, items, spacing, margins)


def column(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, spacing, margins)


def form(*fields: QWidget, spacing: int = 6) -> QGridLayout:
    """A line for each field, under its accessible name."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(spacing)
    grid.setColumnStretch(1, 1)
    for index, field in enumerate(fields):
        grid.addWidget(label(field.accessibleName()), index, 0)
        grid.addWidget(field, index, 1)
    return grid


def _box(
    direction: QBoxLayout.Direction, items: tuple[Item, ...], spacing: int, margins: tuple[int, int]
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins, *margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def empty(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class ElidedLabel(QLabel):
    """One line, which is cut short with an ellipsis when there is no room."""

    def __init__(self, text: str = "", style: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        QPainter(self).drawText(self.rect(), self.alignment(), text)


class Meter(QProgressBar):
    def __init__(self, name: str) -> None:
        super().__init__(maximum=1000, textVisible=False)
        self.setAccessibleName(name)

    def fill(self, part: float, whole: float = 1) -> None:
        self.setValue(round(1000 * min(1, part / whole)) if whole else 0)
