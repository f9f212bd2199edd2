"""What can be done to a branch, wherever it is shown, and the window's dialogs with their controllers."""

from PySide6.QtWidgets import QWidget

from app.control.chat_settings import ChatSettings
from app.control.workspace import Workspace
from app.store.outline import Run, branch_label
from app.ui.dialogs.compare import MAX_BRANCHES, CompareDialog
from app.ui.dialogs.endpoint_form import EndpointForm
from app.ui.dialogs.settings import SettingsDialog
from app.ui.dialogs.simple import ask_name
from app.ui.models.dialog import ModelsDialog
from app.ui.models.local_page import LocalPage
from app.ui.panel.settings_pane import SettingsPane
from app.ui.rows import DELETE, RENAME
from app.ui.theme import reading_font
from app.ui.tools.chat_section import ToolsSection
from app.ui.tools.servers_page import ServersPage
from app.ui.widgets import Entries


def settings_dialog(parent: QWidget, workspace: Workspace) -> SettingsDialog:
    endpoint = EndpointForm(workspace.preferences, workspace.endpoint)
    tools = ServersPage(workspace.tool_runs, workspace.tool_costs, workspace.preferences)
    return SettingsDialog(parent, workspace.preferences, workspace.models, endpoint, tools)


def settings_pane(workspace: Workspace) -> SettingsPane:
    preferences = workspace.preferences
    settings = ChatSettings(workspace.chats, workspace.message_actions, workspace.unsent, preferences)
    tools = ToolsSection(workspace.chat_tools, workspace.tool_runs.registry, workspace.tool_costs)
    return SettingsPane(settings, preferences, workspace.models, tools)


def models_dialog(parent: QWidget, workspace: Workspace, path: str = "") -> ModelsDialog:
    local = LocalPage(workspace.models, workspace.preferences)
    return ModelsDialog(parent, workspace.models, workspace.downloads, local, path)


def compare_dialog(parent: QWidget, workspace: Workspace, *leaf_ids: str) -> CompareDialog:
    """One branch is compared with the one on view. Without any, those looked at last are compared."""
    chats = workspace.chats
    on_view = chats.current.latest_leaf(chats.current.chat.tip_id)
    if len(leaf_ids) == 1 and on_view:
        leaf_ids = (on_view.id, *leaf_ids)
    return CompareDialog(parent, chats, reading_font(workspace.preferences.now.zoom_percent), leaf_ids)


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
    if run.is_folded:
        latest_ids = [reply.id for reply in run.fold[-MAX_BRANCHES:]]
        return {
            "Show each reply": lambda: workspace.chats.toggle_fold(run.fold_id),
            "Compare…": lambda: compare_dialog(parent, workspace, *latest_ids).open(),
        }
    leaf = workspace.chats.current.latest_leaf(first.id) or first
    title = "Name the branch" if run.is_leaf else "Name this part"
    return {
        RENAME: lambda: ask_name(parent, title, label, lambda name: message_actions.name_run(run, name)),
        "Compare…": lambda: compare_dialog(parent, workspace, leaf.id).open(),
        "Move to a new chat": lambda: workspace.copies.move_branch(first),
        DELETE: lambda: message_actions.delete(first, label),
    }
