"""A section that folds out from its title."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QToolButton, QWidget

from app.ui.theme import set_icon
from app.ui.widgets import STRETCH, column, frame, row


class Disclosure(QWidget):
    def __init__(self, title: str, content: QLayout) -> None:
        super().__init__()
        self.toggle = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setObjectName("disclosure")
        self.toggle.setText(title)
        self.toggle.setCheckable(True)
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._content = frame("clear", content)
        self.setLayout(column(row(self.toggle, STRETCH), self._content))
        self.toggle.toggled.connect(self._show_content)
        self._show_content(False)

    def open(self) -> None:
        self.toggle.setChecked(True)

    def _show_content(self, is_open: bool) -> None:
        self._content.setVisible(is_open)
        set_icon(self.toggle, "caret-down" if is_open else "caret-right")
