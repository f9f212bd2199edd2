"""What a chip says about how its file reaches the model: whole or searched."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolButton

from app.passages.sizes import is_searched
from app.store.records import Access, Attachment
from app.ui.theme import set_icon

_WHOLE = "Read whole"
_SEARCHED = "Searched"


def access_text(file: Attachment) -> str:
    return _SEARCHED if is_searched(file) else _WHOLE


class AccessButton(QToolButton):
    def __init__(self, file: Attachment, on_choice: Callable[[Access], None]) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._on_choice = on_choice
        self.setText(access_text(file))
        self.setObjectName("muted")
        self.setAccessibleName("Whole or searched")
        self.setToolTip("Of a searched file, the model gets only the passages that match each question.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_icon(self, "caret-down")
        self.clicked.connect(self._show_menu)

    def _show_menu(self) -> None:
        """The menu belongs to the window, because the chip is replaced whenever its token count changes."""
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        choices: dict[str, Access] = {_WHOLE: "whole", _SEARCHED: "passages"}
        for text, access in choices.items():
            action = menu.addAction(text, partial(self._on_choice, access))
            action.setCheckable(True)
            action.setChecked(text == self.text())
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
