"""The window, used by keyboard and mouse."""

import json
import urllib.request
from contextlib import suppress

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel, QLineEdit

from app.control.workspace import Workspace
from app.folders import Folders
from app.settings import EndpointSettings, KnownModel, Preset
from app.store.records import Message
from app.ui.window import Window
from engine.chat import ModelOptions, Sampling
from engine.observer import Observer

PATIENCE = 60_000


def files_holding(folder, text):
    """A file that goes while it is looked for holds nothing."""
    names = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file() and text.encode() in path.read_bytes():
                names.append(path.name)
    return names


def complete(app, **fields):
    """Ask the window's endpoint for a reply."""
    if app.workspace.endpoint.server is None:
        app.workspace.endpoint.configure(EndpointSettings(enabled=True, port=0))
    body = json.dumps({"messages": [{"role": "user", "content": "a"}], "max_tokens": 12} | fields).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{app.workspace.endpoint.server.url}/chat/completions", body) as response:
        return json.load(response)


class App:
    def __init__(self, qtbot, folder, model):
        self.qtbot = qtbot
        self.folders = Folders.under(folder)
        self.observer = Observer()
        self.start(str(model))
        self.limit_replies(8)

    def start(self, model="", **cache_flags):
        self.workspace = Workspace(self.folders, cache_flags, self.observer)
        self.window = Window(self.workspace)
        self.chats = self.workspace.chats
        self.message_actions = self.workspace.message_actions
        self.transcript = self.window.chat.transcript
        self.editor = self.window.chat.composer.editor
        self.window.show()
        self.activate()
        self.workspace.start(model)
        self.until(lambda: not self.workspace.models.loading)

    def activate(self):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def quit(self):
        self.window.close()
        self.workspace.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def restart(self, **cache_flags):
        self.quit()
        self.start(**cache_flags)

    def limit_replies(self, tokens):
        self.workspace.preferences.change(defaults=Preset(sampling=Sampling(max_tokens=tokens)))

    def reload(self, **options):
        self.workspace.models.load(self.workspace.models.path, KnownModel(ModelOptions(**options)))
        self.until(lambda: not self.workspace.models.loading)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        self.until(lambda: not self.workspace.replies.streams)
        self.qtbot.wait(20)

    def send(self, text, wait=True):
        self.editor.setPlainText(text)
        self.qtbot.keyClick(self.editor, Qt.Key.Key_Return)
        if wait:
            self.settle()
        return self.path[-1] if self.path else None

    def fill(self, *contents):
        """Put finished turns into the open chat."""
        conversation = self.chats.current
        messages = [Message(("user", "assistant")[index % 2], text) for index, text in enumerate(contents)]
        conversation.change_chat(title=conversation.chat.title or "Filled")
        added = conversation.append(conversation.chat.tip_id, messages)
        self.chats.announce_path()
        self.qtbot.wait(20)
        return added

    def press(self, keys):
        self.activate()
        self.qtbot.keySequence(self.window, keys)

    def view(self, message):
        view = self.transcript.reveal(message.id)
        self.until(lambda: view.body.text.is_complete)
        view.show_actions(True)
        return view

    def click(self, name, within=None):
        """A button that has just been shown may have no size yet, and a click would then miss it."""

        def named():
            buttons = [
                b for b in (within or self.window).findChildren(QAbstractButton) if not b.size().isEmpty()
            ]
            return [b for b in buttons if name in (b.accessibleName(), b.text().strip()) and b.isVisible()]

        self.until(named)
        self.qtbot.mouseClick(named()[0], Qt.MouseButton.LeftButton)

    def menu_of(self, message, point=None):
        """By a right click at that global point, or by the menu key."""
        text = self.view(message).body.text.viewport()
        reason = QContextMenuEvent.Reason.Mouse if point else QContextMenuEvent.Reason.Keyboard
        point = point or text.mapToGlobal(QPoint())
        QApplication.sendEvent(text, QContextMenuEvent(reason, text.mapFromGlobal(point), point))
        return QApplication.activePopupWidget()

    def choose_from_menu(self, message, name, point=None):
        menu = self.menu_of(message, point)
        (action,) = [action for action in menu.actions() if action.text().split("\t")[0] == name]
        menu.setActiveAction(action)
        self.qtbot.keyClick(menu, Qt.Key.Key_Return)

    def choose(self, kind, text=None, rows=None):
        rows = rows or self.window.sidebar.list

        def matching():
            return [n for n, row in enumerate(rows.rows) if row.kind == kind and text in (None, row.text)]

        self.until(lambda: self.is_drawn and matching())
        index = rows.model().index(matching()[0], 0)
        rows.scrollTo(index)
        self.qtbot.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, pos=rows.visualRect(index).center())

    def answer_name(self, name):
        field = self.dialog.findChild(QLineEdit)
        field.setText(name)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)

    def texts(self, within=None):
        return " | ".join(
            label.text() for label in (within or self.window).findChildren(QLabel) if label.isVisible()
        )

    def sidebar(self, kind):
        self.until(lambda: self.is_drawn)
        return [row.text for row in self.window.sidebar.list.rows if row.kind == kind]

    @property
    def is_drawn(self):
        return not self.workspace.is_overview_due

    @property
    def dialog(self):
        return [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()][-1]

    @property
    def path(self):
        return self.chats.current.on_view

    @property
    def cache(self):
        return self.workspace.models.status.cache
