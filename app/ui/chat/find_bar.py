"""Finding a text in the messages on view."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QLineEdit

from app.ui.chat.transcript import Transcript
from app.ui.widgets import having, icon_button, label, row


class FindBar(QFrame):
    def __init__(self, transcript: Transcript) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._transcript = transcript
        self._number = 0
        self.query = having(
            QLineEdit(placeholderText="Find in this chat"), accessibleName="Find in this chat"
        )
        self.count = label("", "muted")
        earlier = icon_button("caret-up", "Previous match", lambda: self.step(-1), "Shift+Enter")
        later = icon_button("caret-down", "Next match", lambda: self.step(1), "Enter")
        close = icon_button("x", "Close", self.dismiss, "Esc")
        self.setLayout(row(self.query, self.count, earlier, later, close, margins=(14, 6)))
        self.query.textChanged.connect(lambda: self.step(-self._number))
        self.query.returnPressed.connect(self._on_enter)
        self.hide()

    def begin(self) -> None:
        self.show()
        self.query.setFocus()
        self.query.selectAll()

    def dismiss(self) -> None:
        self.query.clear()
        self._transcript.mark("")
        self.hide()
        self.window().setFocus()

    def step(self, by: int) -> None:
        query = self.query.text()
        matches = [
            (message.id, occurrence)
            for message in self._transcript.messages
            for occurrence in range(message.content.lower().count(query.lower()) if query else 0)
        ]
        self._number = (self._number + by) % len(matches) if matches else 0
        if matches:
            self.count.setText(f"{self._number + 1:,} of {len(matches):,}")
            self._transcript.mark(query, *matches[self._number])
        else:
            self.count.setText("No match" if query else "")
            self._transcript.mark(query)

    def _on_enter(self) -> None:
        self.step(-1 if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
