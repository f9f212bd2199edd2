import sys
from functools import partial
from pathlib import Path

import pytest
from PySide6.QtWidgets import QPushButton

from app.tools.config import ServerConfig
from tests.app.keys import keys  # noqa: F401
from tests.qwen import TEMPLATE, CountingDictation, call, thought

NOTEBOOK = str(Path(__file__).with_name("notebook.py"))


def looking_up(*words):
    return thought("I will look.", *(call("book__look_up", word=word) for word in words))


def saying(text):
    return thought("Now I know.", text)


class Desk:
    """The window, with a model that writes what it is told and a chat that has the notebook's tools."""

    def __init__(self, app, folder):
        self.app = app
        self.folder = folder
        self.model = app.observer

    @property
    def registry(self):
        return self.app.workspace.tool_runs.registry

    @property
    def server(self):
        return self.registry.servers[0]

    @property
    def ran(self):
        calls = self.folder / "calls"
        return calls.read_text("utf-8").split() if calls.exists() else []

    @property
    def calls(self):
        return [message for message in self.app.path if message.call]

    def until_connected(self):
        self.app.until(lambda: self.registry.state_of(self.server.id).stage != "starting")
        assert self.registry.state_of(self.server.id).stage == "running"

    def restart_server(self):
        self.registry.stop(self.server.id)
        self.registry.connect(self.server.id)
        self.until_connected()

    def new_chat(self, *names):
        self.app.chats.new()
        self.app.workspace.chat_tools.choose(each for each in self.server.tools if each.own_name in names)

    def ask(self, *replies, question="Look it up."):
        self.model.say(*replies)
        self.app.send(question, wait=False)

    def until_asked(self):
        rounds = self.app.workspace.tool_runs.loop.rounds
        self.app.until(lambda: any(each.stage == "approval" for each in rounds.values()))

    def answer(self, button, settle=True):
        self.until_asked()
        buttons = partial(self.app.window.findChildren, QPushButton)
        self.app.until(lambda: any(b.text() == button and b.isVisible() and b.isEnabled() for b in buttons()))
        self.app.click(button)
        if settle:
            self.app.settle()


@pytest.fixture
def desk(keys, app, upstream, tmp_path):  # noqa: F811
    app.observer = CountingDictation()
    app.restart()
    app.reload(template=(upstream / TEMPLATE).read_text("utf-8"), context=8192)
    app.limit_replies(400)
    desk = Desk(app, tmp_path)
    desk.registry.add({"book": ServerConfig(sys.executable, (NOTEBOOK, str(tmp_path)))})
    desk.until_connected()
    desk.new_chat("look_up")
    return desk
