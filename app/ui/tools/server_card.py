"""One server in the settings: its state, its tools and what they cost."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame

from app.control.tool_costs import ToolCosts
from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.definitions import fingerprint
from app.tools.errors import ToolError
from app.tools.registry import Registry
from app.ui.dialogs.simple import Dialog
from app.ui.disclosure import Disclosure
from app.ui.tools.server_dialogs import ServerDialog
from app.ui.tools.wording import counted, whereabouts
from app.ui.widgets import STRETCH, ElidedLabel, button, column, empty, frame, label, row, tooltip

_STAGES = {"idle": "Starts when needed", "starting": "Starting…", "running": "Connected", "failed": "Failed"}
_MAX_DESCRIPTION_CHARACTERS = 600


class ServerCard(QFrame):
    def __init__(self, registry: Registry, costs: ToolCosts, server: ServerRecord) -> None:
        super().__init__()
        self.setObjectName("card")
        self._registry = registry
        self._costs = costs
        self._server = server
        self._listed: object = None  # what the list of tools was made from
        self._name = ElidedLabel("", "heading")
        self.state = label("", "muted")
        self._switch = button("", self._toggle)
        self._where = label("", "muted", wrap=True)
        self.problem = label("", "problem", wrap=True)
        self._lines = column()
        self.tools = Disclosure("", self._lines)
        edit = button("Edit…", partial(self._guarded, self._edit))
        remove = button("Remove", self._confirm_removal)
        title = row(self._name, self.state, STRETCH, self._switch, edit, remove, spacing=8)
        self.setLayout(column(title, self._where, self.problem, self.tools, margins=(12, 10)))
        self.tools.toggle.toggled.connect(lambda: self.show_server(self._server))

    def show_server(self, server: ServerRecord) -> None:
        self._server = server
        state = self._registry.state_of(server.id)
        self._name.setText(server.name)
        self._name.setToolTip(tooltip(server.url or " ".join([server.command, *server.args])))
        self.state.setText(_STAGES[state.stage])
        self._switch.setText("Stop" if self._is_on else "Connect")
        self._where.setText(whereabouts(server))
        self._show_problem(state.problem)
        self.tools.setVisible(bool(server.tools))
        self.tools.toggle.setText(f"{counted(len(server.tools))}: {self._costs.in_words(server.tools)}")
        if self.tools.toggle.isChecked() and self._listed != (server.tools, server.approvals):
            self._listed = server.tools, server.approvals
            empty(self._lines)
            for tool in server.tools:
                self._lines.addWidget(self._line_of(tool))

    @property
    def _is_on(self) -> bool:
        return self._registry.state_of(self._server.id).stage in ("starting", "running")

    def _line_of(self, tool: ToolRecord) -> QFrame:
        description = tool.description[:_MAX_DESCRIPTION_CHARACTERS]
        about = ElidedLabel(" ".join(description.split()), "muted")
        about.setToolTip(tooltip(description))
        title = row(ElidedLabel(tool.own_name), STRETCH)
        if fingerprint(tool) in self._server.approvals:
            title.addWidget(label("Always allowed", "muted"))
            title.addWidget(button("Ask again", partial(self._registry.allow, tool, False)))
        return frame("clear", column(title, about, spacing=0))

    def _toggle(self) -> None:
        if self._is_on:
            self._registry.stop(self._server.id)
        else:
            self._registry.connect(self._server.id)

    def _edit(self) -> None:
        ServerDialog(self, self._registry, self._server).open()

    def _confirm_removal(self) -> None:
        dialog = Dialog(self, "Remove the server")
        text = f"Remove '{self._server.name}', with its secrets and approvals? Chats keep their results."
        dialog.fill(label(text, wrap=True), confirm="Remove")
        dialog.accepted.connect(partial(self._guarded, partial(self._registry.remove, self._server)))
        dialog.open()

    def _guarded(self, act: Callable[[], object]) -> None:
        try:
            act()
        except ToolError as error:
            self._show_problem(str(error))

    def _show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
