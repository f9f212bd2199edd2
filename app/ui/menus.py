"""What can be done to a chat, a branch or a pin, wherever it is shown."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from app.control.workspace import Workspace
from app.store.outline import Run, branch_label
from app.ui.dialogs.compare import CompareDialog
from app.ui.dialogs.pin import PinDialog
from app.ui.dialogs.simple import ask_name

Entries = dict[str, Callable[[], object]]
RENAME, DELETE = "Rename…", "Delete"
_CHAT_FORMATS = {
    "The branch on view as Markdown (*.md)": "md",
    "The branch on view as a web page (*.html)": "html",
    "All branches as JSON (*.json)": "json",
}
_LIBRARY_FORMATS = {"All chats and pins as JSON (*.json)": "json"}


def menu_of(parent: QWidget, entries: Entries) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for text, act in entries.items():
        menu.addAction(text, act)
    return menu


def chat_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    chats = workspace.chats
    if (conversation := chats.find(id)) is None:
        return {}
    chat = conversation.chat
    filing: Entries = {
        "Remove star" if chat.starred else "Star": lambda: chats.change(id, starred=not chat.starred),
        "Take out of the archive" if chat.archived else "Archive": lambda: chats.change(
            id, archived=not chat.archived
        ),
    }
    return {
        RENAME: lambda: ask_name(
            parent, "Rename the chat", chat.title, lambda title: chats.rename(id, title)
        ),
        **({} if conversation.store.temporary else filing),
        "Export…": lambda: _export(
            parent, chat.title, _CHAT_FORMATS, partial(workspace.exchange.export_chat, id)
        ),
        DELETE: lambda: chats.delete(id),
    }


def branch_entries(parent: QWidget, workspace: Workspace, leaf_id: str) -> Entries:
    conversation, message_actions = workspace.chats.current, workspace.message_actions
    leaf = conversation.messages[leaf_id]
    name = branch_label(conversation, leaf)
    return {
        RENAME: lambda: ask_name(
            parent, "Name the branch", name, lambda name: message_actions.name_branch(leaf_id, name)
        ),
        "Compare…": lambda: CompareDialog(parent, workspace, leaf_id).open(),
        DELETE: lambda: message_actions.delete(conversation.own_part(leaf)[0], name),
    }


def run_entries(parent: QWidget, workspace: Workspace, run: Run, label: str) -> Entries:
    """For a row of the map, which may have others below it."""
    message_actions = workspace.message_actions
    first = run.messages[0]
    leaf = workspace.chats.current.latest_leaf(first.id) or first
    title = "Name the branch" if run.is_leaf else "Name this part"
    return {
        RENAME: lambda: ask_name(parent, title, label, lambda name: message_actions.name_run(run, name)),
        "Compare…": lambda: CompareDialog(parent, workspace, leaf.id).open(),
        DELETE: lambda: message_actions.delete(first, label),
    }


def pin_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    pins = workspace.pins
    pin = pins.all[id]
    return {
        "Start a chat": lambda: workspace.chats.new(pin),
        "Edit…": lambda: PinDialog(parent, pins, pin).open(),
        RENAME: lambda: ask_name(
            parent, "Rename the pin", pin.name, lambda name: pins.edit(pin, name, pin.messages)
        ),
        "Release": lambda: pins.release(pin),
    }


def library_entries(parent: QWidget, workspace: Workspace) -> Entries:
    def import_from(path: str) -> None:
        if path:
            workspace.exchange.import_from(Path(path))

    return {
        "Import a zip or a file…": lambda: import_from(
            QFileDialog.getOpenFileName(parent, "Import chats")[0]
        ),
        "Import a folder…": lambda: import_from(QFileDialog.getExistingDirectory(parent, "Import chats")),
        "Export everything…": lambda: _export(
            parent, "Branchline", _LIBRARY_FORMATS, workspace.exchange.export_library
        ),
    }


def _export(parent: QWidget, name: str, formats: dict[str, str], write: Callable[[Path], None]) -> None:
    dialog = QFileDialog(
        parent.window(), "Export", re.sub(r"[^\w ,'-]+", " ", name).strip(), ";;".join(formats)
    )
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(formats.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(formats[chosen]))
    dialog.fileSelected.connect(lambda path: write(Path(path)))
    dialog.open()


def choose_model_file(parent: QWidget) -> str:
    return QFileDialog.getOpenFileName(parent, "Open a model", "", "GGUF models (*.gguf);;All files (*)")[0]


def open_model_file(parent: QWidget, workspace: Workspace) -> None:
    if path := choose_model_file(parent):
        workspace.models.library_wanted.emit(path)
