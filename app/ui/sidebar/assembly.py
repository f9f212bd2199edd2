"""Puts the sidebar together for the main window."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.control.workspace import Workspace
from app.ui.sidebar.device import DeviceNote
from app.ui.sidebar.listing import Listing
from app.ui.sidebar.menus import sidebar_entries
from app.ui.sidebar.row_actions import RowActions
from app.ui.sidebar.sidebar import Sidebar


def make_sidebar(window: QWidget, workspace: Workspace) -> Sidebar:
    chats = workspace.chats
    pins = workspace.pins
    filing = workspace.filing
    actions = RowActions(chats, pins, workspace.pin_chats, filing, workspace.refreshing)
    listing = Listing(chats, pins, filing, workspace.refreshing, workspace.models, workspace.replies)
    entries = partial(sidebar_entries, window, workspace)
    sidebar = Sidebar(chats, filing, actions, listing, DeviceNote(workspace.models), entries)
    sidebar.file_dropped.connect(workspace.exchange.import_from)
    workspace.overview_changed.connect(sidebar.refresh)
    return sidebar
