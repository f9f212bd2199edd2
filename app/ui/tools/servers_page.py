"""The settings' page for MCP servers, and for the limits on calls."""

from msgspec.structs import replace
from PySide6.QtWidgets import QSpinBox, QWidget

from app.control.preferences import Preferences
from app.control.tool_costs import ToolCosts
from app.control.tool_runs import ToolRuns
from app.ui.tools.server_card import ServerCard
from app.ui.tools.server_dialogs import PasteDialog, ServerDialog
from app.ui.widgets import STRETCH, button, column, form, having, label, row

_ABOUT = "MCP servers give models tools. None is on until you choose it in a chat's settings, or for a pin."
_LIMITS = {
    "call_seconds": ("Seconds for a call", 1, 3600),
    "rounds": ("Rounds of calls for a message", 1, 500),
    "result_characters": ("Characters of a result", 100, 1_000_000),
}


class ServersPage(QWidget):
    def __init__(self, runs: ToolRuns, costs: ToolCosts, preferences: Preferences) -> None:
        super().__init__()
        self._registry = runs.registry
        self._costs = costs
        self._preferences = preferences
        self.cards: dict[str, ServerCard] = {}  # by server id
        self._list = column()
        adding = row(
            button("Add a server…", lambda: ServerDialog(self, self._registry).open(), icon="plus"),
            button("Paste a configuration…", lambda: PasteDialog(self, self._registry).open()),
            STRETCH,
        )
        limits = form(*map(self._limit_field, _LIMITS))
        about = label(_ABOUT, "muted", wrap=True)
        self.setLayout(
            column(about, adding, self._list, label("Limits", "heading"), limits, STRETCH, spacing=12)
        )
        for signal in (runs.servers_changed, costs.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _limit_field(self, name: str) -> QSpinBox:
        title, minimum, maximum = _LIMITS[name]
        field = having(
            QSpinBox(minimum=minimum, maximum=maximum), accessibleName=title, keyboardTracking=False
        )
        field.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        field.setValue(getattr(self._registry.limits, name))
        field.valueChanged.connect(
            lambda value: self._preferences.change(
                tool_limits=replace(self._registry.limits, **{name: value})
            )
        )
        return field

    def _refresh(self) -> None:
        servers = {server.id: server for server in self._registry.servers}
        for id in self.cards.keys() - servers.keys():
            self.cards.pop(id).deleteLater()
        for id, server in servers.items():
            if id not in self.cards:
                self.cards[id] = ServerCard(self._registry, self._costs, server)
                self._list.addWidget(self.cards[id])
            self.cards[id].show_server(server)
