"""The keyboard."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractSlider, QWidget

from app.control.alternatives import MAX_ALTERNATIVES
from app.control.chat_list import ChatList
from app.control.message_actions import MessageActions
from app.control.notices import Notices
from app.control.preferences import Preferences
from app.ui.chat.message_menu import native
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import STRETCH, column, label, row

if TYPE_CHECKING:
    from app.ui.window import Window


def add_shortcuts(
    window: "Window", chats: ChatList, actions: MessageActions, preferences: Preferences, notices: Notices
) -> None:
    sidebar = window.sidebar
    chat = window.chat
    commands = chat.transcript.commands.all
    scroll = chat.transcript.verticalScrollBar().triggerAction

    def escape() -> None:
        if chat.find_bar.isVisible():
            chat.find_bar.dismiss()
        elif sidebar.query.hasFocus():
            sidebar.query.clear()
        elif window.panes.is_focus_in_settings:
            window.panes.toggle_settings()
        elif chat.banners.branching.isVisible():
            chats.cancel_branch()
        else:
            actions.stop()
        window.setFocus()

    def regenerate() -> None:
        if reply := chat.last("assistant"):
            actions.regenerate(reply)

    def go_to_map() -> None:
        if window.panel.isHidden():
            window.panes.toggle_panel()
        window.panel.map.setFocus()

    def keep(number: int) -> None:
        alternatives = actions.asking.alternatives
        if number <= len(alternatives):
            actions.asking.keep(alternatives[number - 1])

    def list_keys() -> None:
        lines = [(title, native(keys)) for keys, title, _ in table]
        lines += [(title, f"{native(f'{held}+1')} to {MAX_ALTERNATIVES}") for held, title, _ in numbered]
        _list(window, lines, [(command.name, native(command.keys)) for command in commands])

    table: list[tuple[str, str, Callable[[], object]]] = [
        ("Ctrl+N", "New chat", chats.new),
        ("Ctrl+Shift+N", "New temporary chat", lambda: chats.new(temporary=True)),
        ("Ctrl+P", "New pin", window.open_new_pin),
        ("Ctrl+O", "Open a model", chat.header.model.open_file),
        ("Ctrl+M", "Models", chat.header.model.show_dialog),
        ("Ctrl+Shift+A", "Attach files", chat.composer.choose_files),
        ("Ctrl+K", "Search all chats", sidebar.begin_search),
        ("Ctrl+F", "Find in this chat", chat.find_bar.begin),
        ("Ctrl+L", "Go to the message box", window.setFocus),
        ("Esc", "Stop the replies, or close what is open", escape),
        ("Ctrl+R", "Regenerate the last reply", regenerate),
        ("Ctrl+E", "Edit your last message (or Up in an empty box)", chat.edit_last_question),
        ("Ctrl+Up", "Go to the message above", partial(chat.navigator.step, -1)),
        ("Ctrl+Down", "Go to the message below", partial(chat.navigator.step, 1)),
        ("Alt+End", "Go to the latest message", chat.transcript.go_to_end),
        ("Ctrl+Shift+L", "Copy the whole chat", chat.copy_all),
        ("Ctrl+[", "Previous branch at the last fork", partial(actions.step_last_fork, -1)),
        ("Ctrl+]", "Next branch at the last fork", partial(actions.step_last_fork, 1)),
        ("Ctrl+PgDown; Ctrl+Tab", "Next chat", partial(sidebar.step_chat, 1)),
        ("Ctrl+PgUp; Ctrl+Shift+Tab", "Previous chat", partial(sidebar.step_chat, -1)),
        ("Alt+Up", "Scroll up a page", partial(scroll, QAbstractSlider.SliderAction.SliderPageStepSub)),
        ("Alt+Down", "Scroll down a page", partial(scroll, QAbstractSlider.SliderAction.SliderPageStepAdd)),
        ("Ctrl+Shift+T", "Undo a deletion", notices.undo_deletion),
        ("Ctrl+B", "Show or hide the branch map and cache", window.panes.toggle_panel),
        ("F6", "Go to the branch map", go_to_map),
        ("Ctrl+I", "Chat settings", window.panes.toggle_settings),
        ("Ctrl+,", "Settings", window.open_settings),
        ("Ctrl+=; Ctrl++", "Larger text", partial(preferences.zoom_by, 10)),
        ("Ctrl+-", "Smaller text", partial(preferences.zoom_by, -10)),
        ("Ctrl+0", "Normal text", lambda: preferences.change(zoom_percent=100)),
        ("F1", "This list", list_keys),
        ("Ctrl+Q", "Quit", window.close),
    ]
    numbered: list[tuple[str, str, Callable[[int], object]]] = [
        ("Ctrl", "Set how many replies at once", actions.asking.set_count),
        ("Alt", "Keep one of several replies", keep),
    ]
    for keys, _, act in table:
        _bind(window, keys, act)
    for keys in {command.keys for command in commands}:
        _bind(window, keys, partial(chat.navigator.run, keys))
    for held, _, act_on in numbered:
        for number in range(1, MAX_ALTERNATIVES + 1):
            _bind(window, f"{held}+{number}", partial(act_on, number))


def _bind(window: QWidget, keys: str, act: Callable[[], object]) -> None:
    shortcut = QShortcut(window)
    shortcut.setKeys(QKeySequence.listFromString(keys))
    shortcut.activated.connect(act)


def _list(window: QWidget, general: list[tuple[str, str]], on_message: list[tuple[str, str]]) -> None:
    lines = [
        row(label(title), STRETCH, label(keys, "muted"), spacing=18) for title, keys in general + on_message
    ]
    lines.insert(len(general), row(label("On the message that you are at, or the last", "heading")))
    half = (len(lines) + 1) // 2
    columns = [column(*part, STRETCH, spacing=5) for part in (lines[:half], lines[half:])]
    dialog = Dialog(window, "Keyboard shortcuts")
    dialog.fill(row(*columns, spacing=40))
    dialog.open()
