"""A message's editor, with its buttons."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from app.control.edits import Edits
from app.control.message_actions import MessageActions
from app.store.records import Message
from app.ui.chat.editor import Editor
from app.ui.widgets import STRETCH, ElidedLabel, button, column, row


class EditBox(QWidget):
    """Enter asks a question again, and saves any other message."""

    ended = Signal()

    def __init__(
        self, actions: MessageActions, edits: Edits, message: Message, font: QFont, max_lines: int
    ) -> None:
        super().__init__()
        self._actions = actions
        self._edits = edits
        self._message = message
        self.editor = Editor("Edit the message", max_lines)
        self.editor.setFont(font)
        self.editor.set_text(message.content)
        self._unedited = self.editor.text  # the message as an editor gives it back, with other line endings
        if (unsent := edits.unsent_text(message)) is not None:
            self.editor.set_text(unsent)
        self.editor.submitted.connect(self._ask if message.role == "user" else self._save)
        self.editor.textChanged.connect(self._on_typed)
        save = QShortcut(QKeySequence.StandardKey.Save, self, self._save)
        save.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        hint = ElidedLabel("The original stays, as a branch.", "muted")
        cancel = button("Cancel", self._end)
        self.setLayout(column(self.editor, row(hint, STRETCH, cancel, *self._ways_to_finish())))

    def begin(self) -> None:
        self.editor.setFocus()
        self._edits.read_ahead(self._message, self.editor.text)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            event.accept()  # ahead of the window's own use of Escape
            if event.type() == QEvent.Type.KeyPress:
                self._end()
            return True
        return super().event(event)

    def _ways_to_finish(self) -> list[QWidget]:
        role = self._message.role
        save = button("Save", self._save, "" if role == "user" else "primary")
        save.setToolTip("Keep the turns that follow (Ctrl+S)")
        if role == "user":
            ask = button("Send", self._ask, "primary")
            ask.setToolTip("Get a new reply (Enter)")
            return [save, ask]
        return [save] if role == "system" else [button("Continue from this", self._go_on), save]

    def _on_typed(self) -> None:
        text = self.editor.text
        self._edits.keep(self._message, None if text == self._unedited else text)
        self._edits.read_ahead(self._message, text)

    def _ask(self) -> None:
        if self._actions.edit(self._message, self.editor.text):
            self._finish()

    def _save(self) -> None:
        if self.editor.text != self._unedited:
            self._actions.save(self._message, self.editor.text)
        self._finish()

    def _go_on(self) -> None:
        if self._message.call:
            is_done = self._actions.calls.go_on_from(self._message, self.editor.text)
        else:
            is_done = self._actions.go_on_from(self._message, self.editor.text.rstrip(" "), must_go_on=True)
        if is_done:
            self._finish()

    def _finish(self) -> None:
        self._edits.keep(self._message, None)
        self._end()

    def _end(self) -> None:
        self._edits.end()
        self.ended.emit()
