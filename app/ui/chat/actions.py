"""The buttons under a message."""

from collections.abc import Callable

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from app.control.workspace import Workspace
from app.store.outline import excerpt
from app.store.records import Message
from app.ui.dialogs.simple import ask_name
from app.ui.widgets import icon_button, label, row


class Switcher(QWidget):
    def __init__(self, workspace: Workspace, message: Message, number: int, count: int) -> None:
        super().__init__()
        earlier = icon_button(
            "caret-left", "Previous branch", lambda: workspace.message_actions.step_sibling(message, -1)
        )
        later = icon_button(
            "caret-right", "Next branch", lambda: workspace.message_actions.step_sibling(message, 1)
        )
        earlier.setEnabled(number > 1)
        later.setEnabled(number < count)
        self.setLayout(row(earlier, label(f"{number} / {count}", "muted"), later, spacing=0))


class Actions(QWidget):
    def __init__(
        self, workspace: Workspace, current: Callable[[], Message], edit: Callable[[], None]
    ) -> None:
        super().__init__()
        message_actions, chats = workspace.message_actions, workspace.chats

        def pin() -> None:
            message = current()
            name = excerpt(message) if message.role == "system" else chats.current.chat.title
            ask_name(
                self.window(), "Pin up to here", name, lambda name: workspace.pins.pin_up_to(message, name)
            )

        buttons = [
            icon_button("copy", "Copy", lambda: QGuiApplication.clipboard().setText(current().content)),
            icon_button("pencil-simple", "Edit", edit),
        ]
        if current().role == "assistant":
            buttons.append(
                icon_button("arrows-clockwise", "Regenerate", lambda: message_actions.regenerate(current()))
            )
        buttons.append(
            icon_button("git-branch", "Branch from here", lambda: message_actions.branch(current()))
        )
        if not chats.current.store.temporary:
            buttons.append(icon_button("push-pin", "Pin up to here", pin))
        buttons.append(icon_button("trash", "Delete from here on", lambda: message_actions.delete(current())))
        self.setLayout(row(*buttons, spacing=0))
