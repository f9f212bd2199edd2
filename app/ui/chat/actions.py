"""The buttons under a message."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QToolButton, QWidget

from app.control.message_actions import MessageActions
from app.store.records import Message
from app.ui.chat.commands import Command, MessageCommands
from app.ui.chat.message_menu import message_menu, native, when
from app.ui.copy_button import copy_button
from app.ui.widgets import ElidedLabel, icon_button, label, row

if TYPE_CHECKING:
    from app.ui.chat.message import MessageView


class Switcher(QWidget):
    """Leads from the messages on view, which have these numbers among their siblings, to the others."""

    def __init__(self, actions: MessageActions, shown: Sequence[Message], numbers: range, count: int) -> None:
        super().__init__()
        earlier = icon_button("caret-left", "Previous branch", lambda: actions.step_sibling(shown[0], -1))
        later = icon_button("caret-right", "Next branch", lambda: actions.step_sibling(shown[-1], 1))
        earlier.setEnabled(numbers[0] > 1)
        later.setEnabled(numbers[-1] < count)
        span = f"{numbers[0]}–{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
        self.setLayout(row(earlier, label(f"{span} / {count}", "muted"), later, spacing=0))


class Actions(QWidget):
    """With the time at which the message was written."""

    def __init__(self, commands: MessageCommands, view: "MessageView", is_alternative: bool) -> None:
        super().__init__()
        self._commands = commands
        self._view = view
        shown = [each for each in commands.of(view.message) if each.icon]
        if is_alternative:
            self.setLayout(row(*(self._button(each) for each in shown if each.suits_alternatives), spacing=0))
            return
        time = ElidedLabel(when(view.message.created_at), "muted")
        self._more = icon_button("dots", "More", self._show_menu)
        line = row(time, *map(self._button, shown), self._more, spacing=0)
        line.insertSpacing(1, 6)
        self.setLayout(line)

    def _button(self, command: Command) -> QToolButton:
        if command is self._commands.copy:
            return copy_button(command.name, lambda: self._view.message.content, native(command.keys))
        return icon_button(command.icon, command.name, partial(command.run, self._view), native(command.keys))

    def _show_menu(self) -> None:
        message_menu(self._commands, self._view).popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))
