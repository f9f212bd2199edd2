"""Adding a server by a form or from a pasted block, and editing one."""

from collections.abc import Mapping

from PySide6.QtWidgets import QComboBox, QLineEdit, QPlainTextEdit, QWidget

from app.store.tool_values import ServerRecord
from app.tools.config import ServerConfig, parse_block
from app.tools.errors import ToolError
from app.tools.registry import Registry
from app.tools.secrets import as_text, config_of
from app.ui.dialogs.simple import Dialog
from app.ui.growing_box import GrowingBox
from app.ui.widgets import STRETCH, form, having, label

_TRUST = "A program is started now, and can do whatever you can. Add only servers that you trust."
_KEYRING = "Variables and headers are kept in the system keyring."
_HIDDEN = "••••••"  # stands for a stored value, which stays if this does
_EXAMPLE = '{\n  "mcpServers": {\n    "time": {"command": "uvx", "args": ["mcp-server-time"]}\n  }\n}'


class PasteDialog(Dialog):
    def __init__(self, parent: QWidget, registry: Registry) -> None:
        super().__init__(parent, "Paste a configuration")
        self._registry = registry
        self.box = having(QPlainTextEdit(placeholderText=_EXAMPLE), accessibleName="Configuration")
        self.problem = label("", "problem", wrap=True)
        self.fill(self.box, label(f"{_TRUST} {_KEYRING}", "muted", wrap=True), self.problem, confirm="Add")
        self.resize(560, 400)

    def accept(self) -> None:
        try:
            self._registry.add(parse_block(self.box.toPlainText()))
        except ToolError as error:
            self.problem.setText(str(error))
        else:
            super().accept()


class ServerDialog(Dialog):
    def __init__(self, parent: QWidget, registry: Registry, server: ServerRecord | None = None) -> None:
        """Raises ToolError if the server's secrets cannot be read."""
        old = config_of(server, may_lack_values=True) if server else ServerConfig()
        super().__init__(parent, "Edit the server" if server else "Add a server")
        self._registry = registry
        self._server = server
        self._old = old
        self.name = having(QLineEdit(server.name if server else "", maxLength=40), accessibleName="Name")
        self.kind = having(QComboBox(), accessibleName="It is")
        self.kind.addItems(["A program on this computer", "An address (HTTP)"])
        self.command = having(QLineEdit(old.command, placeholderText="uvx"), accessibleName="Command")
        self.args = _box("Arguments", "One a line, without quotes", list(map(as_text, old.args)))
        self.env = _box("Variables", "NAME=value, one a line", [f"{name}={_HIDDEN}" for name in old.env])
        self.url = having(QLineEdit(old.url, placeholderText="https://example.com/mcp"), accessibleName="URL")
        self.headers = _box(
            "Headers", "Name: value, one a line", [f"{name}: {_HIDDEN}" for name in old.headers]
        )
        self._grid = form(self.name, self.kind, self.command, self.args, self.env, self.url, self.headers)
        self.problem = label("", "problem", wrap=True)
        about = label(f"{_TRUST} {_KEYRING}", "muted", wrap=True)
        self.fill(self._grid, about, self.problem, STRETCH, confirm="Save" if server else "Add")
        self.kind.setCurrentIndex(bool(old.url))
        self.kind.currentIndexChanged.connect(self._show_kind)
        self._show_kind()
        self.resize(540, 440)

    def accept(self) -> None:
        try:
            if self._server:
                self._registry.edit(self._server, self.name.text(), self._config())
            else:
                self._registry.add({self.name.text(): self._config()})
        except ToolError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _show_kind(self) -> None:
        for kind, fields in enumerate([(self.command, self.args, self.env), (self.url, self.headers)]):
            for field in fields:
                name = self._grid.itemAt(self._grid.indexOf(field) - 1)
                for widget in filter(None, (field, name.widget() if name else None)):
                    widget.setVisible(kind == self.kind.currentIndex())

    def _config(self) -> ServerConfig:
        old = self._old
        if self.kind.currentIndex() == 1:
            headers = _pairs(self.headers.text, ":", old.headers)
            return ServerConfig(url=self.url.text().strip(), headers=headers, type=old.type)
        args = tuple(filter(None, map(str.strip, self.args.text.splitlines())))
        command = self.command.text().strip().strip('"')
        return ServerConfig(command, args, {**_pairs(self.env.text, "=", old.env)}, old.cwd)


def _box(name: str, hint: str, lines: list[str]) -> GrowingBox:
    box = GrowingBox(name, 3, 6)
    box.setPlaceholderText(hint)
    box.set_text("\n".join(lines))
    return box


def _pairs(text: str, separator: str, stored: Mapping[str, str | float]) -> dict[str, str]:
    pairs = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, found, value = map(str.strip, line.partition(separator))
        if name and found:
            pairs[name] = as_text(stored.get(name, "")) if value == _HIDDEN else value
        elif line.strip():
            raise ToolError(f"Line {number} needs a name, then '{separator}', then a value.")
    return pairs
