"""The endpoint's switch, port and key, over its recent requests, agents' settings and access."""

import secrets

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSizePolicy, QSpinBox, QTabWidget, QWidget

from app.control.endpoint import Endpoint
from app.control.preferences import Preferences
from app.settings import EndpointSettings
from app.ui.endpoint.access import AccessForm
from app.ui.endpoint.agents import AgentSetups
from app.ui.endpoint.requests import RequestList
from app.ui.widgets import button, column, form, frame, having, label, row

_ABOUT = "Agents and apps can use the loaded model as they would OpenAI's or Anthropic's API."


class EndpointForm(QWidget):
    def __init__(self, preferences: Preferences, endpoint: Endpoint) -> None:
        super().__init__()
        self._preferences = preferences
        self._endpoint = endpoint
        now = preferences.now.endpoint
        self.switch = QCheckBox("Serve the local endpoint")
        self.switch.setChecked(now.enabled)
        self.port = having(
            QSpinBox(maximum=65535), accessibleName="Port", specialValueText="Any that is free"
        )
        self.port.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.port.setValue(now.port)
        self.key = having(QLineEdit(now.api_key, placeholderText="None"), accessibleName="API key")
        self.key.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
        self.make_key = button("Make one", self._make_key)
        self._copy_key = button("Copy", lambda: QGuiApplication.clipboard().setText(self.key.text().strip()))
        key_line = having(
            frame("clear", row(self.key, self.make_key, self._copy_key)), accessibleName="API key"
        )
        self._state = label(wrap=True)
        self._state.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.requests = RequestList(endpoint)
        self.agents = AgentSetups(endpoint)
        self.access = AccessForm(now)
        self.tabs = having(QTabWidget(documentMode=True), accessibleName="Endpoint", minimumHeight=220)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.tabBar().setDrawBase(False)
        self.tabs.addTab(self.requests, "Recent requests")
        self.tabs.addTab(self.agents, "Coding agents")
        self.tabs.addTab(self.access, "Access")
        about = label(_ABOUT, "muted", wrap=True)
        switch = row(self.switch, self._state, spacing=16)
        switch.setStretchFactor(self._state, 1)
        layout = column(about, switch, form(self.port, key_line), self.tabs, spacing=10)
        layout.setStretchFactor(self.tabs, 1)
        self.setLayout(layout)
        for signal in (
            self.switch.toggled,
            self.port.editingFinished,
            self.key.editingFinished,
            self.access.changed,
        ):
            signal.connect(self._apply)
        for signal in (endpoint.changed, endpoint.history_changed, self.key.textChanged):
            signal.connect(self._refresh)
        self._refresh()

    def _make_key(self) -> None:
        self.key.setText(secrets.token_urlsafe(24))
        self._apply()

    def _apply(self) -> None:
        settings = EndpointSettings(
            enabled=self.switch.isChecked(),
            port=self.port.value(),
            api_key=self.key.text().strip(),
            on_network=self.access.on_network.isChecked(),
            origins=self.access.origins.values,
            hosts=self.access.hosts.values,
        )
        if settings != self._preferences.now.endpoint:
            self._endpoint.configure(settings)
        self._refresh()

    def _refresh(self) -> None:
        server = self._endpoint.server
        has_key = bool(self.key.text().strip())
        self._state.setText(f"Listening on {' and '.join(server.urls)}" if server else self._endpoint.problem)
        self.make_key.setVisible(not has_key)
        self._copy_key.setVisible(has_key)
        self.access.refresh(has_key, self._endpoint.history.refusal)
