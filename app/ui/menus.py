"""What can be done to a chat, a branch or a pin, wherever it is shown, and the dialogs that this opens."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from app.control.chat_settings import ChatSettings
from app.control.workspace import Workspace
from app.store.outline import Run, branch_label
from app.ui.chat.transcript import Transcript
from app.ui.dialogs.compare import CompareDialog
from app.ui.dialogs.endpoint_form import EndpointForm
from app.ui.dialogs.pin import PinDialog
from app.ui.dialogs.settings import SettingsDialog
from app.ui.dialogs.simple import Dialog, ask_name
from app.ui.models.dialog import ModelsDialog
from app.ui.models.local_page import LocalPage
from app.ui.panel.settings_pane import SettingsPane
from app.ui.rows import DELETE, RELEASE, RENAME
from app.ui.theme import reading_font
from app.ui.widgets import Entries

_CHAT_FORMATS = {
    "The branch on view as Markdown (*.md)": "md",
    "The branch on view as a web page (*.html)": "html",
    "All branches as JSON (*.json)": "json",
}
_STORE_FORMATS = {"All chats and pins as JSON (*.json)": "json"}


def settings_dialog(parent: QWidget, workspace: Workspace) -> SettingsDialog:
    endpoint = EndpointForm(workspace.preferences, workspace.endpoint)
    return SettingsDialog(parent, workspace.preferences, workspace.models, endpoint)


def settings_pane(workspace: Workspace) -> SettingsPane:
    preferences = workspace.preferences
    settings = ChatSettings(workspace.chats, workspace.message_actions, workspace.unsent, preferences)
    return SettingsPane(settings, preferences, workspace.models)


def chat_settings_dialog(parent: QWidget, workspace: Workspace) -> Dialog:
    dialog = Dialog(parent, "Chat settings")
    dialog.form = (pane := settings_pane(workspace)).form  # type: ignore[attr-defined]
    dialog.fill(pane)
    return dialog


def models_dialog(parent: QWidget, workspace: Workspace, path: str = "") -> ModelsDialog:
    local = LocalPage(workspace.models, workspace.preferences)
    return ModelsDialog(parent, workspace.models, workspace.downloads, local, path)


def compare_dialog(parent: QWidget, workspace: Workspace, leaf_id: str = "") -> CompareDialog:
    font = reading_font(workspace.preferences.now.zoom_percent)
    make_transcript = partial(Transcript, workspace.message_actions, workspace.edits, font, read_only=True)
    return CompareDialog(parent, workspace.chats.current, make_transcript, leaf_id)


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


def branch_entries(parent: QWidget, workspace: Workspace, leaf_id: str) -> Entries:
    conversation = workspace.chats.current
    message_actions = workspace.message_actions
    leaf = conversation.messages[leaf_id]
    name = branch_label(conversation, leaf)
    return {
        RENAME: lambda: ask_name(
            parent, "Name the branch", name, lambda name: message_actions.name_branch(leaf_id, name)
        ),
        "Compare…": lambda: compare_dialog(parent, workspace, leaf_id).open(),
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
        "Compare…": lambda: compare_dialog(parent, workspace, leaf.id).open(),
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
