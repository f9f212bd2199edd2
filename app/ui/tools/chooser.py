"""Ticking the tools that a chat or a pin has."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem, QWidget

from app.control.tool_costs import ToolCosts
from app.store.tool_values import ServerRecord, ToolRecord
from app.tools.config import foreign_host
from app.tools.definitions import in_order
from app.ui.tools.wording import counted
from app.ui.widgets import column, having, label, tooltip

_MAX_TIP_CHARACTERS = 600
_NO_SERVERS = "There are no tools yet. Add a server in Settings, under Tools."


class ToolChooser(QWidget):
    """A tool that stays ticked keeps the definition that it had, whatever its server says now."""

    changed = Signal()

    def __init__(self, servers: Sequence[ServerRecord], costs: ToolCosts) -> None:
        super().__init__()
        self._servers = servers
        self._costs = costs
        self._items: list[tuple[QTreeWidgetItem, ToolRecord]] = []
        self.tree = having(QTreeWidget(), headerHidden=True, accessibleName="Tools")
        self.tree.header().setAccessibleName("Columns")
        self.total = label("", "muted", wrap=True)
        self.setLayout(column(self.tree, self.total))
        self.tree.itemChanged.connect(self.changed)
        for signal in (self.changed, costs.changed):
            signal.connect(self._show_total)

    @property
    def tools(self) -> tuple[ToolRecord, ...]:
        return in_order(tool for item, tool in self._items if item.checkState(0) == Qt.CheckState.Checked)

    def show_tools(self, chosen: Sequence[ToolRecord]) -> None:
        others = {
            (tool.server_id, tool.own_name, "" if tool.server_id else tool.name): tool for tool in chosen
        }
        groups = {}
        for server in self._servers:
            host = foreign_host(server.url)
            title = f"{server.name} (leaves this computer, for {host})" if host else server.name
            groups[title] = [others.pop((server.id, tool.own_name, ""), tool) for tool in server.tools]
        self._items = []
        with QSignalBlocker(self.tree):
            self.tree.clear()
            # These come first, so that a server's tool of the same name takes their place.
            self._add_group("Described to the model, but with no server here", list(others.values()), chosen)
            for title, tools in groups.items():
                self._add_group(title, tools, chosen)
        self.tree.expandAll()
        self._show_total()

    def _add_group(self, title: str, tools: Sequence[ToolRecord], chosen: Sequence[ToolRecord]) -> None:
        if not tools:
            return
        group = QTreeWidgetItem(self.tree, [title])
        group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
        size = QSize(0, self.fontMetrics().height() + 10)
        group.setSizeHint(0, size)
        for tool in tools:
            item = QTreeWidgetItem(group, [tool.own_name or tool.name])
            item.setSizeHint(0, size)
            item.setToolTip(0, tooltip(tool.description[:_MAX_TIP_CHARACTERS]))
            item.setCheckState(0, Qt.CheckState.Checked if tool in chosen else Qt.CheckState.Unchecked)
            self._items.append((item, tool))

    def _show_total(self) -> None:
        if tools := self.tools:
            self.total.setText(f"{counted(len(tools))}: {self._costs.in_words(tools)}")
        else:
            self.total.setText("No tool is on." if self._items else _NO_SERVERS)
