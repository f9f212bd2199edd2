"""Adding servers in the settings, and choosing tools for a chat or a pin."""

import json
import re
import sys

from PySide6.QtCore import Qt

from tests.app.driver import files_holding
from tests.app.tools.conftest import NOTEBOOK, saying


def test_a_pasted_server_keeps_its_secret_in_the_keyring_through_an_edit(keys, app, tmp_path):
    app.window.open_settings()
    settings = app.dialog
    settings.tabs.setCurrentIndex(3)
    app.click("Paste a configuration…")
    app.dialog.box.setPlainText('{"mcpServers": {"book": {}}}')
    app.click("Add", app.dialog)
    assert "needs either a command or a URL" in app.dialog.problem.text()
    entry = {"command": sys.executable, "args": [NOTEBOOK, str(tmp_path)], "env": {"KEY": "hunter2"}}
    app.dialog.box.setPlainText(json.dumps({"mcpServers": {"book": entry}}))
    app.click("Add", app.dialog)
    (card,) = settings.tools.cards.values()
    app.until(lambda: re.fullmatch(r"7 tools: [\d,]+ tokens", card.tools.toggle.text()))
    assert card.state.text() == "Connected"
    assert app.workspace.chat_tools.tools == ()
    app.click("Edit…", card)
    assert "hunter2" not in app.dialog.env.text
    app.dialog.command.setText("no-such-program")
    app.click("Save", app.dialog)
    app.until(lambda: "'no-such-program' was not found" in card.problem.text())
    assert list(keys.values()) == ['"hunter2"']
    assert files_holding(tmp_path, "hunter2") == []
    app.click("Remove", card)
    app.click("Remove", app.dialog)
    assert keys == {}
    assert app.workspace.preferences.now.tool_servers == ()


def test_tools_are_ticked_for_a_chat_and_for_a_pin(desk, app):
    app.chats.new()
    app.window.panes.toggle_settings()
    app.click("Choose…")
    app.dialog.chooser.tree.topLevelItem(0).child(4).setCheckState(0, Qt.CheckState.Checked)
    app.click("Apply", app.dialog)
    app.message_actions.set_system_prompt("Be brief.")
    assert [(each.content, [tool.name for tool in each.tools]) for each in app.path] == [
        ("Be brief.", ["book__look_up"])
    ]
    app.window.open_new_pin()
    app.dialog.name.setText("Library")
    app.dialog.tools.tree.topLevelItem(0).setCheckState(0, Qt.CheckState.Checked)
    app.click("Pin", app.dialog)
    (pin,) = app.workspace.pins.all.values()
    app.until(lambda: app.cache.place_of(pin.id).name in ("RAM", "PINNED"))
    app.workspace.pin_chats.start(pin)
    desk.ask(saying("Hello."))
    app.settle()
    assert len(desk.model.last_request.chat.tools) == 7
    assert app.path[-1].stats.reused_tokens > 500
