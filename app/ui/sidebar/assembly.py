"""Puts the sidebar together for the main window."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.control.workspace import Workspace
from app.ui.sidebar.device import DeviceNote
from app.ui.sidebar.listing import Listing
from app.ui.sidebar.menus import sidebar_entries
from app.ui.sidebar.sidebar import Sidebar


def make_sidebar(window: QWidget, workspace: Workspace) -> Sidebar:
    chats = workspace.chats
    listing = Listing(
        chats, workspace.pins, workspace.filing, workspace.refreshing, workspace.models, workspace.replies
    )
    entries = partial(sidebar_entries, window, workspace)
    device = DeviceNote(workspace.models)
    sidebar = Sidebar(chats, workspace.pins, workspace.pin_chats, workspace.filing, listing, device, entries)
    sidebar.file_dropped.connect(workspace.exchange.import_from)
    workspace.overview_changed.connect(sidebar.refresh)
    return sidebar
