"""The settings to copy for each coding agent."""

from dataclasses import replace

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from app.api.setups import AGENTS
from app.control.endpoint import Endpoint
from app.ui.widgets import button, column, having, label, row

_MIN_CONTEXT_TOKENS = 32_768  # an agent's own prompt takes up to a third of this
_HIDDEN_KEY = "\N{BULLET}" * 8


class AgentSetups(QWidget):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__()
        self._endpoint = endpoint
        self.agent = having(QComboBox(), accessibleName="Agent")
        self.agent.addItems(list(AGENTS))
        self.copy = button("Copy", self._copy)
        self.text = having(QPlainTextEdit(readOnly=True), accessibleName="The agent's settings")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setPlaceholderText("Turn the endpoint on, and load a model on this computer.")
        self.warning = label("", "problem", wrap=True)
        self._place = label("", "muted", wrap=True)
        choice = row(self.agent, self._place, self.copy, spacing=10)
        choice.setStretchFactor(self._place, 1)
        self.setLayout(column(choice, self.text, self.warning, margins=(0, 8)))
        for signal in (self.agent.currentIndexChanged, endpoint.changed, endpoint.model_changed):
            signal.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        connection = self._endpoint.connection
        settings = AGENTS[self.agent.currentText()]
        self._place.setText(f"Merge this into ~/{settings.path}")
        self.copy.setEnabled(connection is not None)
        self.warning.setVisible(connection is not None and connection.context_tokens < _MIN_CONTEXT_TOKENS)
        if connection is None:
            self.text.clear()
            return
        self.text.setPlainText(settings.text(replace(connection, key=connection.key and _HIDDEN_KEY)))
        self.warning.setText(
            f"The context holds {connection.context_tokens:,} tokens. "
            f"Agents need about {_MIN_CONTEXT_TOKENS:,} or more: load the model with a larger one."
        )

    def _copy(self) -> None:
        if connection := self._endpoint.connection:
            QGuiApplication.clipboard().setText(AGENTS[self.agent.currentText()].text(connection))
