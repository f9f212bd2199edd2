"""The bar over the transcript: the chat's title and the model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QMenu

from app.control.workspace import Workspace
from app.ui.dialogs.chat_settings import ChatSettingsDialog
from app.ui.menus import open_model_file
from app.ui.widgets import STRETCH, ElidedLabel, button, icon_button, literal, row
from engine.chat import STARTER

_RECENT_MODELS = 8


class Header(QFrame):
    def __init__(self, workspace: Workspace, toggle_panel: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._workspace = workspace
        self.title = ElidedLabel(style="heading")
        self.model = button("", None, "flat", "cpu")
        self.model.setToolTip("Choose a model")
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._fill_menu)
        self.model.setMenu(self._menu)
        settings = icon_button(
            "sliders", "Chat settings", lambda: ChatSettingsDialog(self, workspace).open(), "Ctrl+I"
        )
        panel = icon_button("panel", "Branch map and cache", toggle_panel, "Ctrl+B")
        self.setLayout(row(self.title, STRETCH, self.model, settings, panel, margins=(14, 7)))
        workspace.chats.list_changed.connect(self._refresh)
        workspace.models.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        models = self._workspace.models
        self.title.setText(self._workspace.chats.current.chat.title or "New chat")
        name = "Loading…" if models.loading else models.info.name if models.info else "No model"
        self.model.setText(literal(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 220)))

    def _fill_menu(self) -> None:
        workspace = self._workspace
        self._menu.clear()
        models, recent = workspace.models, list(workspace.preferences.now.models.items())[::-1]
        for path, known in recent[:_RECENT_MODELS]:
            self._menu.addAction(literal(known.name or Path(path).stem), partial(models.load, path))
        if workspace.folders.model_path(STARTER) not in workspace.preferences.now.models:
            self._menu.addAction(
                "Starter model (tiny, only for trying the app)", partial(models.load, STARTER)
            )
        self._menu.addSeparator()
        self._menu.addAction("Models and their settings…", models.show_library)
        self._menu.addAction("Open a GGUF file…", lambda: open_model_file(self, workspace))
        self._menu.addAction("Unload, to free the card", models.unload).setEnabled(models.info is not None)
