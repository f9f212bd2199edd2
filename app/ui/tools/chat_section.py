"""The part of a chat's settings that is about its tools."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.control.chat_tools import ChatTools
from app.control.tool_costs import ToolCosts
from app.tools.registry import Registry
from app.ui.dialogs.simple import Dialog
from app.ui.tools.chooser import ToolChooser
from app.ui.tools.wording import counted
from app.ui.widgets import STRETCH, button, column, frame, label, row

_OUTDATED = "Some have changed or gone since they were chosen."
_BRANCHES = "A change starts a new branch, which the model reads again."


class ToolsSection(QWidget):
    def __init__(self, tools: ChatTools, registry: Registry, costs: ToolCosts) -> None:
        super().__init__()
        self._tools = tools
        self._registry = registry
        self._costs = costs
        self.summary = label("", "muted", wrap=True)
        update = row(button("Update in a new branch", tools.update), STRETCH)
        self._outdated = frame("notice", column(label(_OUTDATED, wrap=True), update, margins=(10, 8)))
        self._forget = button("Forget this chat's approvals", tools.forget_approvals)
        title = row(label("Tools"), STRETCH, button("Choose…", self.choose))
        self.setLayout(column(title, self.summary, self._outdated, row(self._forget, STRETCH)))
        for signal in (tools.changed, costs.changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def choose(self) -> None:
        ChoiceDialog(self, self._tools, ToolChooser(self._registry.servers, self._costs)).open()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        tools = self._tools.tools
        self.summary.setText(
            f"{counted(len(tools))}: {self._costs.in_words(tools)}" if tools else "None is on."
        )
        self._outdated.setVisible(self._tools.is_outdated)
        self._forget.setVisible(self._tools.has_approvals)


class ChoiceDialog(Dialog):
    def __init__(self, parent: QWidget, tools: ChatTools, chooser: ToolChooser) -> None:
        super().__init__(parent, "This chat's tools")
        self._tools = tools
        self.chooser = chooser
        chooser.show_tools(tools.tools)
        self._note = label(_BRANCHES if tools.has_turns else "", "muted", wrap=True)
        self.fill(chooser, self._note, confirm="Apply")
        self.resize(480, 460)

    def accept(self) -> None:
        if self._tools.choose(self.chooser.tools):
            super().accept()
        else:
            self._note.setText("This chat's reply is still being written. Wait for it, or stop it.")
