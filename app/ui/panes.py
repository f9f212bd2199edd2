"""The sidebar, the chat, and on the right either the panel or the chat's settings."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from app.control.preferences import Preferences
from app.ui.panel.settings_pane import SettingsPane

_NARROW_PIXELS = 1040  # below this width the panel would squeeze the chat, so it folds away
_SETTINGS_PIXELS = 300


class Panes(QSplitter):
    def __init__(
        self,
        sidebar: QWidget,
        chat: QWidget,
        panel: QWidget,
        make_settings: Callable[[], SettingsPane],
        preferences: Preferences,
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._chat = chat
        self._panel = panel
        self._make_settings = make_settings
        self._preferences = preferences
        self._are_settings_open = False
        self._is_unfolded = False  # the user has asked for the panel although the window is narrow
        for pane in (sidebar, chat, panel):
            self.addWidget(pane)
        self.setStretchFactor(1, 1)
        self.setSizes([236, 760, 272])
        self.restoreState(preferences.now.panes)
        panel.setVisible(preferences.now.show_panel)

    @cached_property
    def settings(self) -> SettingsPane:
        """Made when it is first wanted, so that a start does not wait for it."""
        pane = self._make_settings()
        pane.hide()
        pane.resize(_SETTINGS_PIXELS, self.height())
        pane.close_wanted.connect(self.toggle_settings)
        self.addWidget(pane)
        return pane

    @property
    def is_focus_in_settings(self) -> bool:
        return self._are_settings_open and self.settings.isAncestorOf(self.window().focusWidget())

    def toggle_panel(self) -> None:
        is_wanted = self._panel.isHidden()
        if self._is_narrow:
            self._is_unfolded = is_wanted
        else:
            self._preferences.change(show_panel=is_wanted)
        if self._are_settings_open:
            self.toggle_settings()
        self._show_or_hide_panel()
        self._chat.setFocus()

    def toggle_settings(self) -> None:
        self._are_settings_open = not self._are_settings_open
        self._panel.hide()
        self.settings.setVisible(self._are_settings_open)
        self._show_or_hide_panel()
        focused = self.settings if self._are_settings_open else self._chat
        focused.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_or_hide_panel()
        super().resizeEvent(event)

    @property
    def _is_narrow(self) -> bool:
        return self.width() < _NARROW_PIXELS

    def _show_or_hide_panel(self) -> None:
        is_wanted = self._is_unfolded if self._is_narrow else self._preferences.now.show_panel
        self._panel.setVisible(is_wanted and not self._are_settings_open)
