"""Who may use the endpoint besides the programs on this computer."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from app.api.access import checked_host, checked_origin
from app.settings import EndpointSettings
from app.ui.widgets import STRETCH, column, form, having, label

_NEEDS_KEY = "Set an API key to let in web pages, containers or other computers."
_ABOUT = "Everyone needs the key. On the network, the key and the chats travel unencrypted."


class ListField(QLineEdit):
    """Several values on a line. While one of them is wrong, the last good ones count."""

    def __init__(self, name: str, example: str, values: tuple[str, ...], check: Callable[[str], str]) -> None:
        super().__init__(", ".join(values), placeholderText=f"Such as {example}")
        self.setAccessibleName(name)
        self.values = values
        self.problem = ""
        self._check = check
        self.editingFinished.connect(self._read)

    def _read(self) -> None:
        try:
            self.values = tuple(map(self._check, self.text().replace(",", " ").split()))
            self.problem = ""
        except ValueError as error:
            self.problem = str(error)


class AccessForm(QWidget):
    changed = Signal()

    def __init__(self, now: EndpointSettings) -> None:
        super().__init__()
        self.origins = ListField("Allowed origins", "app://obsidian.md", now.origins, checked_origin)
        self.hosts = ListField("Allowed hosts", "host.docker.internal", now.hosts, checked_host)
        self.on_network = having(QCheckBox("Listen on the local network"), checked=now.on_network)
        self.problem = label("", "problem", wrap=True)
        self._note = label("", "muted", wrap=True)
        fields = form(self.origins, self.hosts)
        self.setLayout(
            column(fields, self.on_network, self._note, self.problem, STRETCH, spacing=10, margins=(0, 10))
        )
        for signal in (self.origins.editingFinished, self.hosts.editingFinished, self.on_network.toggled):
            signal.connect(self.changed)

    def refresh(self, has_key: bool, refusal: str) -> None:
        for field in (self.origins, self.hosts, self.on_network):
            field.setEnabled(has_key)
        self._note.setText(_ABOUT if has_key else _NEEDS_KEY)
        refused = f"A request was refused. {refusal}" if refusal else ""
        self.problem.setText(self.origins.problem or self.hosts.problem or refused)
