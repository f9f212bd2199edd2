"""The settings. They take effect as they are changed."""

from typing import get_args

from PySide6.QtWidgets import QComboBox, QSpinBox, QTabWidget, QWidget

from app.control.models import Models
from app.control.preferences import Preferences
from app.settings import LARGEST_ZOOM, SMALLEST_ZOOM, ThemeChoice
from app.ui.dialogs.cache_form import CacheForm
from app.ui.dialogs.endpoint_form import EndpointForm
from app.ui.dialogs.preset_form import PresetForm
from app.ui.dialogs.simple import Dialog
from app.ui.tools.servers_page import ServersPage
from app.ui.widgets import STRETCH, column, form, frame, having, scrolling


class SettingsDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        preferences: Preferences,
        models: Models,
        endpoint: EndpointForm,
        tools: ServersPage,
    ) -> None:
        super().__init__(parent, "Settings")
        self.cache = CacheForm(preferences, models)
        self.endpoint = endpoint
        self.tools = tools
        self.defaults = PresetForm(preferences, models.info, preferences.now.defaults)
        self.defaults.changed.connect(lambda: preferences.change(defaults=self.defaults.preset))
        theme = having(QComboBox(), accessibleName="Theme")
        theme.addItems(["Follow the system", "Light", "Dark"])
        theme.setCurrentIndex(get_args(ThemeChoice).index(preferences.now.theme))
        theme.currentIndexChanged.connect(
            lambda index: preferences.change(theme=get_args(ThemeChoice)[index])
        )
        zoom = having(
            QSpinBox(minimum=SMALLEST_ZOOM, maximum=LARGEST_ZOOM, singleStep=10, suffix="%"),
            accessibleName="Text size",
        )
        zoom.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        zoom.setValue(preferences.now.zoom_percent)
        zoom.valueChanged.connect(lambda percent: preferences.change(zoom_percent=percent))
        pages = {
            "Cache": self.cache,
            "New chats": self.defaults,
            "Endpoint": self.endpoint,
            "Tools": self.tools,
            "Appearance": frame("clear", column(form(theme, zoom), STRETCH)),
        }
        self.tabs = QTabWidget()
        for title, page in pages.items():
            self.tabs.addTab(scrolling(column(page, margins=(8, 14))), title)
        self.fill(self.tabs)
        self.resize(660, 560)
