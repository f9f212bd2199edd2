"""Finding a text in the open chat: first on the branch on view, and then on the others."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QLineEdit

from app.control.chat_list import ChatList
from app.ui.chat.transcript import Transcript
from app.ui.widgets import having, icon_button, label, row

Match = tuple[str, int]  # the id of a message, and which occurrence in it


class FindBar(QFrame):
    def __init__(self, chats: ChatList, transcript: Transcript) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._chats = chats
        self._transcript = transcript
        self._current: Match | None = None
        self._home_ids: list[str] = []  # of the messages that were on view when the text was typed
        self.query = having(
            QLineEdit(placeholderText="Find in this chat"), accessibleName="Find in this chat"
        )
        self.count = label("", "muted")
        earlier = icon_button("caret-up", "Previous match", lambda: self.step(-1), "Shift+Enter")
        later = icon_button("caret-down", "Next match", lambda: self.step(1), "Enter")
        close = icon_button("x", "Close", self.dismiss, "Esc")
        self.setLayout(row(self.query, self.count, earlier, later, close, margins=(14, 6)))
        self.query.textChanged.connect(self._on_typed)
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
        matches = self._matches()
        if matches:
            number = matches.index(self._current) + by if self._current in matches else min(by, 0)
            self._current = matches[number % len(matches)]
            if self._current[0] not in self._ids_on_view():
                self._chats.go_to(self._current[0])
        self._show(matches)

    def _on_typed(self) -> None:
        """Typing never leaves the branch on view."""
        self._home_ids = self._ids_on_view()
        matches = self._matches()
        self._current = matches[0] if matches and matches[0][0] in self._home_ids else None
        self._show(matches)

    def _on_enter(self) -> None:
        self.step(-1 if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    def _matches(self) -> list[Match]:
        """An edit copies the turns after it, so a text on another branch counts only if it is a new one."""
        query = self.query.text().lower()
        if not query:
            return []
        conversation = self._chats.current
        messages = [conversation.messages[id] for id in self._home_ids if id in conversation.messages]
        texts = {message.content for message in messages}
        for message in conversation.every_message():
            if message.content not in texts:
                texts.add(message.content)
                messages.append(message)
        return [(each.id, number) for each in messages for number in range(each.content.lower().count(query))]

    def _show(self, matches: list[Match]) -> None:
        query = self.query.text()
        on_view = set(self._ids_on_view())
        elsewhere = sum(id not in on_view for id, _ in matches)
        parts = [f"{elsewhere:,} on other branches"] if elsewhere else []
        if self._current in matches:
            parts.insert(0, f"{matches.index(self._current) + 1:,} of {len(matches):,}")
            self._transcript.mark(query, *self._current)
        else:
            self._transcript.mark(query)
        self.count.setText(" · ".join(parts) or ("No match" if query else ""))

    def _ids_on_view(self) -> list[str]:
        return [message.id for message in self._transcript.messages]
