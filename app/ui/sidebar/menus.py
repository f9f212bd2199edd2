"""What can be done to the sidebar's chats, folders and pins, and the dialogs that this opens."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from app.control.token_count import TokenCount
from app.control.workspace import Workspace
from app.store.records import PinRecord
from app.ui.dialogs.folder_choice import FolderChoice
from app.ui.dialogs.pin import PinDialog
from app.ui.dialogs.simple import ask_name
from app.ui.menus import branch_entries
from app.ui.rows import DELETE, RELEASE, RENAME
from app.ui.tools.chooser import ToolChooser
from app.ui.widgets import Entries

_CHAT_FORMATS = {
    "The branch on view as Markdown (*.md)": "md",
    "The branch on view as a web page (*.html)": "html",
    "All branches as JSON (*.json)": "json",
}
_STORE_FORMATS = {"All chats and pins as JSON (*.json)": "json"}


def pin_dialog(parent: QWidget, workspace: Workspace, pin: PinRecord | None = None) -> PinDialog:
    count = TokenCount(workspace.worker, workspace.models)
    tools = ToolChooser(workspace.tool_runs.registry.servers, workspace.tool_costs)
    return PinDialog(parent, workspace.pins, workspace.models, count, tools, pin)


def sidebar_entries(parent: QWidget, workspace: Workspace, kind: str, ids: Sequence[str]) -> Entries:
    """For rows of that kind, or for the button that imports and exports. Only chats come several at once."""
    match kind:
        case "exchange":
            return exchange_entries(parent, workspace)
        case "chat" if len(ids) > 1:
            return selection_entries(parent, workspace, ids)
        case "chat":
            return chat_entries(parent, workspace, ids[0])
        case "branch" | "fold":
            first = workspace.chats.current.own_part(workspace.chats.current.messages[ids[0]])[0]
            move = {"Move to a new chat": lambda: workspace.copies.move_branch(first)}
            return {**move, **branch_entries(parent, workspace, ids[0])}
        case "pin":
            return pin_entries(parent, workspace, ids[0])
        case "folder":
            return folder_entries(parent, workspace, ids[0])
    return {}


def chat_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    chats = workspace.chats
    if (chat := chats.saved.chat(id) or chats.temporary.chat(id)) is None:
        return {}
    apply = {"Apply the pin's changes, as a branch": lambda: workspace.pin_chats.apply(id)}
    return {
        **(apply if chat.pin_id and workspace.pin_chats.can_apply(id) else {}),
        RENAME: lambda: ask_name(parent, "Rename the chat", chat.title, partial(chats.rename, id)),
        "Duplicate": lambda: workspace.copies.duplicate(id),
        **selection_entries(parent, workspace, [id], chat.title),
    }


def selection_entries(
    parent: QWidget, workspace: Workspace, ids: Sequence[str], name: str = "Chats"
) -> Entries:
    """Temporary chats can only be exported and deleted."""
    chats = workspace.chats
    filing = workspace.filing
    entries: dict[str, Callable[[], object]] = {}
    if saved := list(filter(None, map(chats.saved.chat, ids))):
        are_starred = all(chat.starred for chat in saved)
        are_archived = all(chat.archived for chat in saved)
        star = "Remove star" if are_starred else "Star"
        archive = "Take out of the archive" if are_archived else "Archive"
        entries[star] = lambda: chats.change_saved(ids, starred=not are_starred)
        entries["Move to a folder…"] = lambda: FolderChoice(parent, filing, ids).open()
        if any(chat.folder_id in filing.folders for chat in saved):
            entries["Take out of the folder"] = lambda: filing.move(ids, "")
        entries[archive] = lambda: chats.change_saved(ids, archived=not are_archived)
    write = partial(workspace.exchange.export_chats, ids)
    entries["Export…"] = lambda: _export(parent, name, _CHAT_FORMATS, write)
    entries[DELETE] = lambda: chats.delete(*ids)
    return entries


def folder_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    filing = workspace.filing
    name = filing.folders[id].name
    return {
        "Start a chat": lambda: filing.start_chat(id),
        RENAME: lambda: ask_name(parent, "Rename the folder", name, partial(filing.rename, id)),
        DELETE: lambda: filing.delete(id),
    }


def pin_entries(parent: QWidget, workspace: Workspace, id: str) -> Entries:
    pins = workspace.pins
    pin = pins.all[id]
    holding = "Stop holding it in the cache" if pin.is_held else "Hold it in the cache"
    refresh = {"Refresh the changed files": lambda: workspace.refreshing.refresh_pin(pin)}
    return {
        "Start a chat": lambda: workspace.pin_chats.start(pin),
        **(refresh if workspace.refreshing.outdated_in_pin(pin) else {}),
        "Edit…": lambda: pin_dialog(parent, workspace, pin).open(),
        RENAME: lambda: ask_name(
            parent, "Rename the pin", pin.name, lambda name: pins.edit(pin, name, pin.messages)
        ),
        holding: lambda: pins.set_held(id, not pin.is_held),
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
