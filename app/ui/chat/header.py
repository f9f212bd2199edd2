"""The bar over the transcript: the chat's title and the model."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QPushButton

from app.control.chat_list import ChatList
from app.control.models import Models
from app.ui.dialogs.simple import choose_model_file
from app.ui.models.picker import ModelPicker
from app.ui.theme import icon, set_icon
from app.ui.widgets import STRETCH, ElidedLabel, Entries, icon_button, literal, menu_of, row

_MAX_NAME_WIDTH = 220


class ModelButton(QPushButton):
    def __init__(self, models: Models) -> None:
        super().__init__(autoDefault=False)
        self.setObjectName("model")
        self.setAccessibleName("Choose a model")
        self.setToolTip("Choose a model")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_icon(self, "cpu")
        self._models = models
        self._name_width = _MAX_NAME_WIDTH
        self.clicked.connect(self.pick)
        models.changed.connect(self._refresh)
        self._refresh()

    def pick(self) -> None:
        models = self._models
        more: dict[str, Callable[[], object]] = {"Manage models…": self.show_dialog}
        more["Open a file…"] = self.open_file
        if models.info:
            more["Unload, to free the card"] = models.unload
        picker = ModelPicker(self, models, models.use, more)
        picker.popup(self.mapToGlobal(QPoint(self.width() - picker.width(), self.height() + 4)))

    def show_dialog(self) -> None:
        self._models.show_dialog()

    def open_file(self) -> None:
        if path := choose_model_file(self):
            self._models.dialog_wanted.emit(path)

    def limit_name(self, width: int) -> None:
        self._name_width = min(width, _MAX_NAME_WIDTH)
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            icon("caret-down").paint(painter, self.width() - 21, (self.height() - 14) // 2, 14, 14)

    def _refresh(self) -> None:
        models = self._models
        if models.loading:
            text = "Loading…"
        elif models.info:
            text = self._elided(models.info.name)
        elif models.last:
            text = f"{self._elided(models.name_of(models.last))} (unloaded)"
        else:
            text = "No model"
        self.setText(literal(text))

    def _elided(self, name: str) -> str:
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, self._name_width)


class Header(QFrame):
    def __init__(
        self,
        chats: ChatList,
        model: ModelButton,
        open_settings: Callable[[], None],
        toggle_panel: Callable[[], None],
        entries: Callable[[], Entries] = dict,
    ) -> None:
        """`entries` gives the open chat's menu."""
        super().__init__()
        self.setObjectName("bar")
        self._chats = chats
        self._entries = entries
        self.title = ElidedLabel(style="heading")
        self.pin = ElidedLabel(style="muted")
        self.model = model
        self._more = icon_button("dots", "This chat", self._show_menu)
        settings = icon_button("sliders", "Chat settings", open_settings, "Ctrl+I")
        panel = icon_button("panel", "Branch map and cache", toggle_panel, "Ctrl+B")
        self.setLayout(
            row(self.title, self.pin, STRETCH, model, self._more, settings, panel, margins=(14, 7))
        )
        chats.list_changed.connect(self._refresh)
        self._refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """A long model's name must leave the title some room."""
        self.model.limit_name(self.width() // 4)

    def _show_menu(self) -> None:
        menu_of(self, self._entries()).popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))

    def _refresh(self) -> None:
        self.title.setText(self._chats.current.chat.title or "New chat")
        pin_name = self._chats.pin_name
        self.pin.setText(f"· from the pin {pin_name}" if pin_name else "")
