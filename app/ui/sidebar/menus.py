"""What can be done to the sidebar's chats, folders and pins, and the dialogs that this opens."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from app.control.workspace import Workspace
from app.store.records import PinRecord
from app.ui.dialogs.pin import PinDialog
from app.ui.dialogs.simple import ask_name
from app.ui.menus import branch_entries
from app.ui.rows import DELETE, RELEASE, RENAME
from app.ui.widgets import Entries

_CHAT_FORMATS = {
    "The branch on view as Markdown (*.md)": "md",
    "The branch on view as a web page (*.html)": "html",
    "All branches as JSON (*.json)": "json",
}
_STORE_FORMATS = {"All chats and pins as JSON (*.json)": "json"}


def pin_dialog(parent: QWidget, workspace: Workspace, pin: PinRecord | None = None) -> PinDialog:
    return PinDialog(parent, workspace.pins, pin)


def sidebar_entries(parent: QWidget, workspace: Workspace, kind: str, id: str) -> Entries:
    """For a row of that kind, or for the button that imports and exports."""
    if kind == "exchange":
        return exchange_entries(parent, workspace)
    entries = {"chat": chat_entries, "branch": branch_entries, "pin": pin_entries}
    return entries[kind](parent, workspace, id) if kind in entries else {}


def chat_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    chats = workspace.chats
    if (conversation := chats.find(id)) is None:
        return {}
    chat = conversation.chat
    star = "Remove star" if chat.starred else "Star"
    archive = "Take out of the archive" if chat.archived else "Archive"
    filing: Entries = {
        star: lambda: chats.change(id, starred=not chat.starred),
        archive: lambda: chats.change(id, archived=not chat.archived),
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


def pin_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    pins = workspace.pins
    pin = pins.all[id]
    return {
        "Start a chat": lambda: workspace.chats.new(pin),
        "Edit…": lambda: pin_dialog(parent, workspace, pin).open(),
        RENAME: lambda: ask_name(
            parent, "Rename the pin", pin.name, lambda name: pins.edit(pin, name, pin.messages)
        ),
        RELEASE: lambda: pins.release(pin),
    }


def exchange_entries(parent: QWidget, workspace: Workspace) -> Entries:
    def import_from(path: str) -> None:
        if path:
            workspace.exchange.import_from(Path(path))

    return {
        "Import a zip or a file…": lambda: import_from(
            QFileDialog.getOpenFileName(parent, "Import chats")[0]
        ),
        "Import a folder…": lambda: import_from(QFileDialog.getExistingDirectory(parent, "Import chats")),
        "Export everything…": lambda: _export(
            parent, "Branchline", _STORE_FORMATS, workspace.exchange.export_library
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
