"""All that can be done to a message. Its buttons, its menu and the keys are made from this one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtGui import QGuiApplication

from app.control.alternatives import MAX_ALTERNATIVES
from app.control.message_actions import MessageActions
from app.control.models import Models
from app.store.outline import excerpt
from app.store.records import Message
from app.ui.chat.word_branching import WordBranching
from app.ui.dialogs.simple import ask_name
from app.ui.models.picker import ModelPicker
from app.ui.tools.arguments import edit_arguments
from app.ui.widgets import menu_of

if TYPE_CHECKING:
    from app.ui.chat.message import MessageView


@dataclass(frozen=True)
class Command:
    name: str
    keys: str
    icon: str  # without one, it has no button
    run: Callable[["MessageView"], object]
    applies_to: Callable[[Message], bool] = lambda _: True
    suits_alternatives: bool = False  # they have little room, and get the other buttons once they are kept


class MessageCommands(QObject):
    quoted = Signal(str)

    def __init__(self, actions: MessageActions, models: Models, words: WordBranching) -> None:
        super().__init__()
        self._actions = actions
        self._models = models
        self.words = words
        self.copy = Command("Copy", "Ctrl+Shift+C", "copy", _copy, suits_alternatives=True)
        self.all = [
            self.copy,
            Command("Quote", "Ctrl+Shift+Y", "", self._quote),
            Command("Edit", "Ctrl+Shift+E", "pencil-simple", lambda view: view.edit()),
            Command(
                "Call again, or with other arguments…",
                "Ctrl+Shift+R",
                "arrows-clockwise",
                self._call,
                _is_call,
            ),
            Command("Regenerate", "Ctrl+Shift+R", "arrows-clockwise", _on(actions.regenerate), _is_reply),
            Command("Regenerate several at once", "Ctrl+Shift+S", "columns", self._offer_counts, _is_reply),
            Command("Regenerate with…", "Ctrl+Shift+M", "", self._offer_models, _is_reply),
            Command("Ask again", "Ctrl+Shift+R", "", _on(actions.regenerate), _is_question),
            Command("Continue", "Ctrl+Shift+G", "go-on", _on(actions.resume), _is_reply),
            Command("Branch from a word", "Ctrl+Shift+W", "word", words.begin_picking, _has_words),
            Command("Branch from here", "Ctrl+Shift+B", "git-branch", _on(actions.branch)),
            Command("Pin up to here", "Ctrl+Shift+P", "push-pin", self._pin, self._can_be_pinned),
            Command(
                "Remove, keeping what follows", "Ctrl+Shift+X", "", _on(actions.leave_out), self._is_inner
            ),
            Command(
                "Delete from here on", "Ctrl+Shift+Del", "trash", _on(actions.delete), suits_alternatives=True
            ),
        ]

    def of(self, message: Message) -> list[Command]:
        if message.state == "streaming":
            return []
        return [command for command in self.all if command.applies_to(message)]

    def run(self, keys: str, view: "MessageView") -> None:
        for command in self.of(view.message):
            if command.keys == keys:
                command.run(view)

    def _quote(self, view: "MessageView") -> None:
        self.quoted.emit(view.body.selection or view.message.content)

    def _call(self, view: "MessageView") -> None:
        edit_arguments(view, self._actions.calls, view.message)

    def _offer_counts(self, view: "MessageView") -> None:
        entries = {
            f"&{count} new replies, side by side": partial(self._actions.regenerate, view.message, count)
            for count in range(2, MAX_ALTERNATIVES + 1)
        }
        menu_of(view.window(), entries).popup(_popup_point(view))

    def _offer_models(self, view: "MessageView") -> None:
        regenerate = partial(self._actions.regenerate, view.message, 0)
        ModelPicker(view.window(), self._models, regenerate).popup(_popup_point(view))

    def _pin(self, view: "MessageView") -> None:
        message = view.message
        name = excerpt(message) if message.role == "system" else self._actions.conversation.chat.title
        ask_name(view.window(), "Pin up to here", name, partial(self._actions.pin_up_to, message))

    def _can_be_pinned(self, message: Message) -> bool:
        return not self._actions.conversation.store.temporary

    def _is_inner(self, message: Message) -> bool:
        conversation = self._actions.conversation
        return message.id != conversation.chat.tip_id and bool(conversation.children(message.id))


def _on(act: Callable[[Message], object]) -> Callable[["MessageView"], object]:
    return lambda view: act(view.message)


def _copy(view: "MessageView") -> None:
    QGuiApplication.clipboard().setText(view.message.content)


def _is_reply(message: Message) -> bool:
    return message.role == "assistant"


def _is_call(message: Message) -> bool:
    return message.call is not None


def _is_question(message: Message) -> bool:
    return message.role == "user"


def _has_words(message: Message) -> bool:
    return _is_reply(message) and bool(message.content.strip())


def _popup_point(view: "MessageView") -> QPoint:
    """Under the message, or under the part of it that is in sight."""
    return view.mapToGlobal(view.visibleRegion().boundingRect().bottomLeft())
