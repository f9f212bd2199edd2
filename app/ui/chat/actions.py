"""The buttons under a message."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QToolButton, QWidget

from app.control.alternatives import MAX_ALTERNATIVES
from app.control.message_actions import MessageActions
from app.store.outline import excerpt
from app.store.records import Message
from app.ui.dialogs.simple import ask_name
from app.ui.widgets import icon_button, label, menu_of, row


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
    """An alternative has little room, and gets the rest of its buttons when it is kept."""

    def __init__(
        self,
        actions: MessageActions,
        current: Callable[[], Message],
        edit: Callable[[], None],
        is_alternative: bool,
    ) -> None:
        super().__init__()
        self._actions = actions
        self._current = current
        copy = icon_button("copy", "Copy", lambda: QGuiApplication.clipboard().setText(current().content))
        others = [] if is_alternative else self._ways_to_rework(edit)
        delete = icon_button("trash", "Delete from here on", lambda: actions.delete(current()))
        self.setLayout(row(copy, *others, delete, spacing=0))

    def _ways_to_rework(self, edit: Callable[[], None]) -> list[QToolButton]:
        buttons = [icon_button("pencil-simple", "Edit", edit)]
        if self._current().role == "assistant":
            self._several = icon_button("columns", "Regenerate several at once", self._offer_counts)
            buttons += [icon_button("arrows-clockwise", "Regenerate", self._regenerate), self._several]
        buttons.append(
            icon_button("git-branch", "Branch from here", lambda: self._actions.branch(self._current()))
        )
        if not self._actions.conversation.store.temporary:
            buttons.append(icon_button("push-pin", "Pin up to here", self._pin))
        return buttons

    def _regenerate(self) -> None:
        self._actions.regenerate(self._current())

    def _offer_counts(self) -> None:
        entries = {
            f"&{count} new replies, side by side": partial(self._actions.regenerate, self._current(), count)
            for count in range(2, MAX_ALTERNATIVES + 1)
        }
        menu_of(self.window(), entries).popup(self._several.mapToGlobal(self._several.rect().bottomLeft()))

    def _pin(self) -> None:
        message = self._current()
        name = excerpt(message) if message.role == "system" else self._actions.conversation.chat.title
        ask_name(self.window(), "Pin up to here", name, partial(self._actions.pin_up_to, message))
