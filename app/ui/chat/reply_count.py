"""The choice of how many replies are written at once."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton

from app.control.alternatives import MAX_ALTERNATIVES
from app.control.asking import Asking
from app.ui.widgets import set_flag


class ReplyCount(QPushButton):
    """It is tinted while it asks for more than one, since the choice holds until it is changed."""

    def __init__(self, asking: Asking) -> None:
        super().__init__()
        self.setObjectName("count")
        self.setAccessibleName("Replies at once")
        self.setToolTip("How many replies are written at once, side by side")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._asking = asking
        menu = QMenu(self)
        for count in range(1, MAX_ALTERNATIVES + 1):
            text = "One reply" if count == 1 else f"{count} replies, side by side"
            keys = QKeySequence(f"Ctrl+{count}").toString(QKeySequence.SequenceFormat.NativeText)
            menu.addAction(f"{text}\t{keys}", partial(asking.set_count, count))
        self.setMenu(menu)
        asking.count_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.setText(f"×{self._asking.count}")
        set_flag(self, "several", self._asking.count > 1)
