"""The bar over the transcript: the chat's title and the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from app.control.chat_list import ChatList
from app.control.models import Models
from app.ui.dialogs.simple import choose_model_file
from app.ui.theme import set_icon
from app.ui.widgets import STRETCH, ElidedLabel, icon_button, literal, row
from engine.chat import STARTER

_RECENT_MODELS = 8


class ModelButton(QPushButton):
    def __init__(self, models: Models) -> None:
        super().__init__(autoDefault=False)
        self.setObjectName("flat")
        self.setToolTip("Choose a model")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_icon(self, "cpu")
        self._models = models
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._fill_menu)
        self.setMenu(self._menu)
        models.changed.connect(self._refresh)
        self._refresh()

    def show_dialog(self) -> None:
        self._models.show_dialog()

    def open_file(self) -> None:
        if path := choose_model_file(self):
            self._models.dialog_wanted.emit(path)

    def _refresh(self) -> None:
        name = self._models.info.name if self._models.info else "No model"
        if self._models.loading:
            name = "Loading…"
        self.setText(literal(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 220)))

    def _fill_menu(self) -> None:
        models = self._models
        self._menu.clear()
        for path, known in list(models.recent.items())[:_RECENT_MODELS]:
            self._menu.addAction(literal(known.name or Path(path).stem), partial(models.load, path))
        if not models.has_used_starter:
            self._menu.addAction(
                "Starter model (tiny, only for trying the app)", partial(models.load, STARTER)
            )
        self._menu.addSeparator()
        self._menu.addAction("Models and their settings…", self.show_dialog)
        self._menu.addAction("Open a GGUF file…", self.open_file)
        self._menu.addAction("Unload, to free the card", models.unload).setEnabled(models.info is not None)


class Header(QFrame):
    def __init__(
        self,
        chats: ChatList,
        model: ModelButton,
        open_settings: Callable[[], None],
        toggle_panel: Callable[[], None],
    ) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._chats = chats
        self.title = ElidedLabel(style="heading")
        self.model = model
        settings = icon_button("sliders", "Chat settings", open_settings, "Ctrl+I")
        panel = icon_button("panel", "Branch map and cache", toggle_panel, "Ctrl+B")
        self.setLayout(row(self.title, STRETCH, model, settings, panel, margins=(14, 7)))
        chats.list_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.title.setText(self._chats.current.chat.title or "New chat")
