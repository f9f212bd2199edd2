"""The keyboard."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractSlider, QWidget

from app.control.workspace import Workspace
from app.settings import LARGEST_ZOOM, SMALLEST_ZOOM
from app.ui.chat.pane import ChatPane
from app.ui.dialogs.chat_settings import ChatSettingsDialog
from app.ui.dialogs.pin import PinDialog
from app.ui.dialogs.settings import SettingsDialog
from app.ui.dialogs.simple import Dialog
from app.ui.menus import open_model_file
from app.ui.sidebar.sidebar import Sidebar
from app.ui.widgets import STRETCH, column, label, row


def add_shortcuts(
    window: QWidget, workspace: Workspace, sidebar: Sidebar, chat: ChatPane, toggle_panel: Callable[[], None]
) -> None:
    chats, message_actions, preferences = workspace.chats, workspace.message_actions, workspace.preferences
    scroll = chat.transcript.verticalScrollBar().triggerAction

    def escape() -> None:
        if chat.find_bar.isVisible():
            chat.find_bar.dismiss()
        elif sidebar.query.hasFocus():
            sidebar.query.clear()
        elif chat.banners.branching.isVisible():
            chat.banners.cancel_branch()
        else:
            message_actions.stop()
        window.setFocus()

    def regenerate() -> None:
        if reply := chat.last("assistant"):
            message_actions.regenerate(reply)

    def edit_last() -> None:
        if (question := chat.last("user")) and (view := chat.transcript.reveal(question.id)):
            view.edit()

    def step_branch(by: int) -> None:
        forks = (m for m in reversed(chats.current.on_view) if len(chats.current.children(m.parent_id)) > 1)
        if message := next(forks, None):
            message_actions.step_sibling(message, by)

    def zoom(by: int) -> None:
        percent = preferences.now.zoom_percent + by if by else 100
        preferences.change(zoom_percent=max(SMALLEST_ZOOM, min(LARGEST_ZOOM, percent)))

    def list_keys() -> None:
        _list(window, [(title, keys) for keys, title, _ in table])

    table: list[tuple[str, str, Callable[[], object]]] = [
        ("Ctrl+N", "New chat", chats.new),
        ("Ctrl+Shift+N", "New temporary chat", lambda: chats.new(temporary=True)),
        ("Ctrl+P", "New pin", lambda: PinDialog(window, workspace.pins).open()),
        ("Ctrl+O", "Open a model", lambda: open_model_file(window, workspace)),
        ("Ctrl+M", "Models", workspace.models.show_library),
        ("Ctrl+Shift+A", "Attach files", chat.composer.choose_files),
        ("Ctrl+K", "Search all chats", sidebar.begin_search),
        ("Ctrl+F", "Find in this chat", chat.find_bar.begin),
        ("Ctrl+L", "Go to the message box", window.setFocus),
        ("Esc", "Stop the reply, or close what is open", escape),
        ("Ctrl+R", "Regenerate the last reply", regenerate),
        ("Ctrl+E", "Edit your last message", edit_last),
        ("Ctrl+[", "Previous branch at the last fork", partial(step_branch, -1)),
        ("Ctrl+]", "Next branch at the last fork", partial(step_branch, 1)),
        ("Ctrl+PgDown; Ctrl+Tab", "Next chat", partial(sidebar.step_chat, 1)),
        ("Ctrl+PgUp; Ctrl+Shift+Tab", "Previous chat", partial(sidebar.step_chat, -1)),
        ("Alt+Up", "Scroll up a page", partial(scroll, QAbstractSlider.SliderAction.SliderPageStepSub)),
        ("Alt+Down", "Scroll down a page", partial(scroll, QAbstractSlider.SliderAction.SliderPageStepAdd)),
        ("Ctrl+Shift+T", "Undo a deletion", workspace.notices.undo_deletion),
        ("Ctrl+B", "Show or hide the branch map and cache", toggle_panel),
        ("Ctrl+I", "Chat settings", lambda: ChatSettingsDialog(window, workspace).open()),
        ("Ctrl+,", "Settings", lambda: SettingsDialog(window, workspace).open()),
        ("Ctrl+=; Ctrl++", "Larger text", partial(zoom, 10)),
        ("Ctrl+-", "Smaller text", partial(zoom, -10)),
        ("Ctrl+0", "Normal text", partial(zoom, 0)),
        ("F1", "This list", list_keys),
        ("Ctrl+Q", "Quit", window.close),
    ]
    for keys, _, act in table:
        shortcut = QShortcut(window)
        shortcut.setKeys(QKeySequence.listFromString(keys))
        shortcut.activated.connect(act)


def _list(window: QWidget, shortcuts: list[tuple[str, str]]) -> None:
    """With the keys as this system names them: Qt's Ctrl is Command on macOS."""
    lines = [
        row(label(title), STRETCH, label(_native(keys), "muted"), spacing=18) for title, keys in shortcuts
    ]
    half, dialog = (len(lines) + 1) // 2, Dialog(window, "Keyboard shortcuts")
    dialog.fill(
        row(column(*lines[:half], STRETCH, spacing=9), column(*lines[half:], STRETCH, spacing=9), spacing=40)
    )
    dialog.open()


def _native(keys: str) -> str:
    return QKeySequence.listFromString(keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
