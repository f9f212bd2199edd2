"""Mixed actions in one window. `--soak N` sets how many; `-s` shows the figures."""

import gc
import random

import psutil
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from app.store.records import Message
from tests.models import prose

MARKDOWN = "## A title\n\n- one\n- two\n\n```python\nx = {}\n```\n\n| a | b |\n|-|-|\n| 1 | $x^2$ |\n"
MAX_CHATS = 12
MAX_MESSAGES = 40
SLACK_MIB = 25


class User:
    """Keeps the library at a steady size, so that whatever still grows is a leak."""

    def __init__(self, app, attachment):
        self.app = app
        self.attachment = attachment
        self.dice = random.Random(0)
        self.workspace = app.workspace
        self.chats = app.chats
        self.message_actions = app.message_actions
        self.actions = [self.send] * 5 + [self.switch] * 3 + [self.rework] * 4 + [self.dialog] * 2
        self.actions += [self.new_chat, self.delete, self.find, self.pin, self.attach, self.restyle]

    def act(self):
        self.dice.choice(self.actions)()
        self.app.until(lambda: not self.workspace.replies.streams)
        if len(self.chats.current.messages) > MAX_MESSAGES:
            self.chats.delete(self.chats.current.chat.id)
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def send(self):
        self.workspace.asking.set_count(self.dice.choice([1, 1, 1, 2, 4]))
        self.app.send(prose(self.dice.randint(2, 150), self.dice.random()), wait=False)
        if self.dice.random() < 0.2:
            self.message_actions.stop()

    def switch(self):
        self.chats.open(self.dice.choice(self.chats.saved.every_chat()).id)
        if leaves := self.chats.current.leaves():
            self.chats.view(self.dice.choice(leaves).id)

    def rework(self):
        for message in self.dice.sample(self.app.path, bool(self.app.path)):
            if message.role == "assistant" and self.dice.random() < 0.5:
                self.message_actions.regenerate(message)
            else:
                self.message_actions.edit(message, MARKDOWN.format(self.dice.random()))

    def new_chat(self):
        self.chats.new(self.dice.choice([None, *self.workspace.pins.all.values()]))
        for chat in self.chats.saved.every_chat()[MAX_CHATS:]:
            self.chats.delete(chat.id)

    def delete(self):
        for message in self.dice.sample(self.app.path, bool(self.app.path)):
            self.message_actions.delete(message)
            if self.dice.random() < 0.5:
                self.workspace.notices.undo_deletion()

    def find(self):
        self.app.window.sidebar.query.setText("river")
        self.app.window.sidebar.query.clear()
        self.app.window.chat.find_bar.begin()
        self.app.window.chat.find_bar.query.setText("stone")

    def pin(self):
        self.workspace.pins.create("A pin", [Message("system", prose(200, self.dice.random()))])
        for pin in list(self.workspace.pins.all.values())[:-2]:
            self.workspace.pins.release(pin)

    def attach(self):
        self.workspace.drafts.set_attachments([])
        self.workspace.drafts.attach([self.attachment])
        self.app.until(lambda: not self.workspace.drafts.files_pending)

    def dialog(self):
        self.app.press("Ctrl+I")
        self.app.press(self.dice.choice(["Ctrl+,", "Ctrl+M", "Ctrl+P", "F1"]))
        QApplication.processEvents()
        self.app.dialog.reject()
        self.app.press("Ctrl+I")

    def restyle(self):
        theme = self.dice.choice(["light", "dark"])
        zoom = self.dice.choice([100, 120])
        self.workspace.preferences.change(theme=theme, zoom_percent=zoom)

    def reload(self):
        self.app.reload(context=8192, threads=1)


def measure(app):
    """On an empty chat, with the model that has been at work, so that whatever it keeps is counted."""
    app.chats.new()
    app.workspace.notices.confirm_deletion()
    app.workspace.notices.show(None)
    app.qtbot.wait(500)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    process = psutil.Process()
    return {
        "MiB": (process.memory_info().rss - app.cache.ram_bytes) // 2**20,
        "threads": process.num_threads(),
        "files": process.num_handles() if psutil.WINDOWS else process.num_fds(),
        "widgets": len(QApplication.allWidgets()),
    }


def test_memory_threads_and_files_stay_flat(app, tmp_path, pytestconfig):
    (tmp_path / "notes.txt").write_text(prose(100, 0))
    app.workspace.preferences.set_cache("ram_mib", 8)
    user = User(app, tmp_path / "notes.txt")
    fifths = []
    for _ in range(3):  # only at first, since a load drops all that the model has kept
        user.act()
        user.reload()
    for _ in range(5):
        for _ in range(pytestconfig.getoption("soak") // 5):
            user.act()
        fifths.append(measure(app))
        print(fifths[-1])
    # The allocator swings by tens of MiB. A leak raises even the lower of the last two.
    growth = {name: min(each[name] for each in fifths[-2:]) - fifths[1][name] for name in fifths[0]}
    slack = {"MiB": SLACK_MIB, "threads": 3, "files": 3, "widgets": 0}
    assert {name: amount for name, amount in growth.items() if amount > slack[name]} == {}
