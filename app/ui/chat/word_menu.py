"""What else the model considered in place of a word, and the ways to branch there."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget, QWidgetAction
from shiboken6 import isValid

from app.control.message_actions import MessageActions
from app.control.predictions import Predictions
from app.control.worker import stopper
from app.store.records import Message
from app.ui.markdown.words import Word
from app.ui.widgets import having, literal
from engine.events import Candidate, Event, Failed, Predicted, Progress

_CONTEXT_CHARACTERS = 28
_BLANKS = str.maketrans({"\n": "↵", "\r": "↵", "\t": "⇥"})


class WordMenu(QMenu):
    """It opens at once. The candidates are added when the model has read up to the word."""

    def __init__(
        self, parent: QWidget, actions: MessageActions, predictions: Predictions, reply: Message, word: Word
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._actions = actions
        self._reply = reply
        self._before = reply.content[: word.offset]
        self._word = word.text
        self._kept = self._before.removesuffix(" ")  # a token brings the space before its word along
        self._position = QPoint()
        self.addAction(literal(_heading(self._before))).setEnabled(False)
        self._status = self.addAction("Asking the model…")
        self._status.setEnabled(False)
        self.addSeparator()
        self.addAction("Regenerate from here", lambda: actions.go_on_from(reply, self._kept))
        self.own_words = having(QLineEdit(placeholderText="Your own words"), accessibleName="Your own words")
        self.own_words.returnPressed.connect(self._take_own_words)
        field = QWidgetAction(self)
        field.setDefaultWidget(self.own_words)
        self.addAction(field)
        request = predictions.ask(reply, word.offset, word.text, self._on_event)
        self.aboutToHide.connect(stopper(request))

    def open_at(self, position: QPoint) -> None:
        self._position = position
        self.popup(position)
        self.own_words.setFocus()

    def _on_event(self, event: Event) -> None:
        if not isValid(self) or not self.isVisible():
            return
        match event:
            case Progress():
                self._status.setText(literal(f"{event.label}… {event.fraction:.0%}"))
            case Failed():
                self._status.setText(literal(event.message))
            case Predicted():
                self._show_candidates(event)

    def _show_candidates(self, predicted: Predicted) -> None:
        written = self._before + self._word
        self._kept = written.removesuffix(predicted.tail) if written.endswith(predicted.tail) else self._kept
        for candidate in predicted.candidates:
            action = QAction(_in_words(candidate), self)
            action.triggered.connect(partial(self._take, candidate))
            self.insertAction(self._status, action)
        self._status.setVisible(False)
        self.popup(self._position)  # it has grown, and may have to move to stay on the screen

    def _take(self, candidate: Candidate) -> None:
        if candidate.text:
            self._actions.go_on_from(self._reply, self._kept + candidate.text)
        else:
            self._actions.end_with(self._reply, self._kept)

    def _take_own_words(self) -> None:
        words = self.own_words.text().rstrip()
        if words and self._actions.go_on_from(self._reply, self._before + words):
            self.close()


def _heading(before: str) -> str:
    words = " ".join(before[-_CONTEXT_CHARACTERS:].split()[len(before) > _CONTEXT_CHARACTERS :])
    return f"After “{words}”" if words else "In place of this word"


def _in_words(candidate: Candidate) -> str:
    """A menu sets what follows a tab as a column of its own."""
    shown = candidate.text.translate(_BLANKS).strip() or "␣" * len(candidate.text) or "End the reply here"
    share = f"{candidate.probability:.1%}" if candidate.probability >= 0.001 else "<0.1%"
    return f"{literal(shown)}{'  (as written)' * candidate.is_written}\t{share}"
