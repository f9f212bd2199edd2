"""The open chat's settings, which stay open beside it."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from app.control.chat_settings import ChatSettings
from app.control.models import Models
from app.control.preferences import Preferences
from app.ui.dialogs.preset_form import PresetForm
from app.ui.dialogs.steering_form import SteeringForm
from app.ui.tools.chat_section import ToolsSection
from app.ui.widgets import STRETCH, button, column, frame, icon_button, label, row, scrolling

_WAITING = "Not applied yet. It starts a new branch, which the model reads again."


class SettingsPane(QFrame):
    close_wanted = Signal()

    def __init__(
        self, settings: ChatSettings, preferences: Preferences, models: Models, tools: ToolsSection
    ) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(272)
        self._settings = settings
        self._models = models
        self.form = PresetForm(preferences, models.info, settings.preset)
        self.tools = tools
        self.steering = SteeringForm()
        apply = button("Apply", settings.apply_prompt, "primary")
        choices = row(apply, button("Discard", settings.discard_prompt), STRETCH)
        self._waiting = frame("notice", column(label(_WAITING, wrap=True), choices, margins=(10, 8)))
        self.form.prompt_section.addWidget(self._waiting)
        close = icon_button("x", "Close the chat settings", self.close_wanted.emit, "Ctrl+I")
        title = row(label("Chat settings", "heading"), STRETCH, close, margins=(14, 9))
        page = scrolling(column(tools, self.form, self.steering, STRETCH, spacing=12, margins=(14, 4)))
        self.setLayout(column(title, page, spacing=0))
        self.setFocusProxy(self.form.prompt)
        self.form.changed.connect(self._choose)
        self.steering.changed.connect(lambda: settings.steer(self.steering.adapters))
        settings.changed.connect(self._refresh)
        models.changed.connect(self._show_model)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _choose(self) -> None:
        self._settings.choose(self.form.preset)

    def _show_model(self) -> None:
        self.form.show_model(self._models.info)

    def _refresh(self) -> None:
        if self.isHidden():
            return
        self.form.show_preset(self._settings.preset)
        self.steering.show_adapters(self._settings.steering)
        self._waiting.setVisible(self._settings.is_prompt_waiting)
