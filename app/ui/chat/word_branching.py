"""Branching from a word of a reply: first the word is chosen, and then what takes its place."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint

from app.control.message_actions import MessageActions
from app.control.notices import Notice, Notices
from app.control.predictions import Predictions
from app.ui.chat.word_menu import WordMenu
from app.ui.chat.word_picker import WordPicker
from app.ui.markdown.words import Word, words_of

if TYPE_CHECKING:
    from app.ui.chat.message import MessageView

_HINT = "Click a word to see what else the model considered. Or use the arrows and Enter. Esc ends."


class WordBranching:
    def __init__(self, actions: MessageActions, predictions: Predictions, notices: Notices) -> None:
        self._actions = actions
        self._predictions = predictions
        self._notices = notices
        self._picker: WordPicker | None = None

    def begin_picking(self, view: "MessageView") -> None:
        if self._picker:
            self._picker.end()
        hint = Notice(_HINT, is_error=False)
        text = view.body.text
        self._picker = WordPicker(text, view.message.content)
        self._picker.picked.connect(partial(self.offer, view))
        self._picker.stepped.connect(lambda point: view.line_wanted.emit(text.mapTo(view, point).y()))
        self._picker.ended.connect(partial(self._on_ended, hint))
        self._notices.show(hint)

    def word_at(self, view: "MessageView", point: QPoint) -> Word | None:
        """The point is a global one."""
        text = view.body.text
        inside = text.mapFromGlobal(point)
        if view.message.role != "assistant" or not text.rect().contains(inside):
            return None
        position = text.cursorForPosition(inside).position()
        word = next(
            (each for each in words_of(text.content, view.message.content) if each.end >= position), None
        )
        return word if word and word.start <= position else None

    def offer(self, view: "MessageView", word: Word, point: QPoint) -> None:
        WordMenu(view.window(), self._actions, self._predictions, view.message, word).open_at(point)

    def _on_ended(self, hint: Notice) -> None:
        self._picker = None
        self._notices.withdraw(hint)
