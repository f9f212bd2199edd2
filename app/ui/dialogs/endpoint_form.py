"""The switch, port and key of the local endpoint."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from app.control.endpoint import Endpoint
from app.control.preferences import Preferences
from app.settings import EndpointSettings
from app.ui.widgets import STRETCH, column, form, having, label

_ABOUT = (
    "Editors and agents on this computer can use the loaded model and its cache, as they would OpenAI's API."
)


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
        self._key = having(QLineEdit(now.api_key, placeholderText="None"), accessibleName="API key")
        self._key.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
        self._state = label(wrap=True)
        self._state.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        fields = form(self.port, self._key)
        self.setLayout(
            column(label(_ABOUT, "muted", wrap=True), self.switch, fields, self._state, STRETCH, spacing=12)
        )
        for signal in (self.switch.toggled, self.port.editingFinished, self._key.editingFinished):
            signal.connect(self._apply)
        endpoint.changed.connect(self._refresh)
        self._refresh()

    def _apply(self) -> None:
        settings = EndpointSettings(self.switch.isChecked(), self.port.value(), self._key.text().strip())
        if settings != self._preferences.now.endpoint:
            self._endpoint.configure(settings)

    def _refresh(self) -> None:
        endpoint = self._endpoint
        self._state.setText(f"Listening on {endpoint.server.url}" if endpoint.server else endpoint.problem)
