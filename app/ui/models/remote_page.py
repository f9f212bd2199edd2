"""Adding an OpenAI-compatible server as a model."""

from dataclasses import replace

from PySide6.QtCore import QPoint, Signal
from PySide6.QtWidgets import QLineEdit, QWidget
from shiboken6 import isValid

from app.control.background import Background
from app.control.models import Models
from app.settings import KnownModel
from app.ui.rows import Row, RowList
from app.ui.widgets import STRETCH, button, column, form, having, label, menu_of, row
from engine.chat import Remote

_ABOUT = (
    "Use llama-server, vLLM or SGLang on a bigger machine. Every chat that you continue with such a model "
    "is sent to it, files included. Drafts are not."
)


class RemotePage(QWidget):
    load_asked = Signal()

    def __init__(self, models: Models, lookups: Background) -> None:
        super().__init__()
        self._models = models
        self._lookups = lookups
        self._offered: dict[str, Remote] = {}
        self.url = having(QLineEdit(placeholderText="http://server:8080/v1"), accessibleName="Address")
        self.key = having(
            QLineEdit(placeholderText="None. A key is kept in the system keyring."), accessibleName="API key"
        )
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.list = RowList("Remote models")
        self.problem = label("", "problem", wrap=True)
        fields = form(self.url, self.key)
        for field in (self.url, self.key):
            field.returnPressed.connect(self._connect)
        connect = row(button("List its models", self._connect), STRETCH)
        self.setLayout(
            column(label(_ABOUT, "muted", wrap=True), fields, connect, self.problem, self.list, spacing=10)
        )
        self.list.chosen.connect(self._choose)
        self.list.menu_wanted.connect(self._offer_removal)
        self._refresh()

    @property
    def _saved(self) -> dict[str, Remote]:
        return {key: known.remote for key, known in self._models.recent.items() if known.remote}

    def _refresh(self) -> None:
        rows = []
        for heading, remotes in (("Pick one to use it", self._offered), ("Added before", self._saved)):
            if remotes:
                rows.append(Row("heading", heading))
            rows += [Row("remote", remote.model, key, remote.url) for key, remote in remotes.items()]
        self.list.set_rows(rows)

    def _connect(self) -> None:
        server = Remote.at(self.url.text())
        key = self.key.text().strip()

        def work() -> list[Remote]:
            from engine.remote import list_models, store_key

            names = list_models(server, key)
            if key:
                store_key(server.url, key)
            return [replace(server, model=name, has_key=bool(key)) for name in names]

        self.problem.clear()
        self._lookups.run(work, self._show_offered, self._show_problem)

    def _show_offered(self, remotes: list[Remote]) -> None:
        if isValid(self):
            self._offered = {remote.key: remote for remote in remotes}
            self.problem.setText("" if remotes else "The server lists no model.")
            self._refresh()

    def _show_problem(self, message: str) -> None:
        if isValid(self):
            self.problem.setText(message)

    def _choose(self, row: Row) -> None:
        if remote := (self._saved | self._offered).get(row.id):
            self._models.load(remote.key, KnownModel(name=f"{remote.model} on {remote.host}", remote=remote))
            self.load_asked.emit()

    def _offer_removal(self, row: Row, position: QPoint) -> None:
        if remote := self._saved.get(row.id):
            menu_of(self, {"Remove": lambda: self._remove(remote)}).popup(position)

    def _remove(self, remote: Remote) -> None:
        from engine.remote import store_key

        self._models.forget(remote.key)
        if remote.has_key and all(other.url != remote.url for other in self._saved.values()):
            self._lookups.run(lambda: store_key(remote.url, ""), bool, self._show_problem)
        self._refresh()
