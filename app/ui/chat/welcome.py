"""What an empty chat shows."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.catalogue import recommendations
from app.control.chat_list import ChatList
from app.control.models import Models
from app.ui.widgets import STRETCH, button, column, frame, label, row
from engine.chat import STARTER

STARTER_NOTE = "The starter is tiny and often wrong: it is only for trying the app."


class Welcome(QWidget):
    repository_wanted = Signal(str)

    def __init__(self, chats: ChatList, models: Models) -> None:
        super().__init__()
        self._chats = chats
        self._models = models
        self._title = label("", "figure")
        self._text = label("", "muted", wrap=True)
        note = label(f"{STARTER_NOTE}\nIt is a 270 MB download from huggingface.co.", "muted", wrap=True)
        self.starter = button("Try the starter model", lambda: models.load(STARTER))
        self.recommended = button("", self._get_recommended, "primary")
        own = button("Use a model that you have…", models.show_dialog)
        choices = column(self.recommended, own, self.starter, spacing=8)
        self._offer = frame("clear", column(row(STRETCH, choices, STRETCH), note, spacing=14))
        for text in (self._title, self._text, note):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            column(STRETCH, self._title, self._text, self._offer, STRETCH, spacing=14, margins=(32, 0))
        )
        models.changed.connect(self._refresh)
        chats.opened.connect(self._refresh)
        self._refresh()

    def _get_recommended(self) -> None:
        entry = recommendations(self._models.status.hardware)[0]
        self.repository_wanted.emit(entry.repository)

    def _refresh(self) -> None:
        models = self._models
        self.recommended.setEnabled(models.status.hardware is not None)
        self.recommended.setText(
            f"Get {recommendations(models.status.hardware)[0].title}, which suits this computer…"
        )
        if not models.can_reply:
            title = "Welcome to Branchline"
            text = "Choose a model to begin. Your chats stay on this computer."
        elif models.remote_host:
            title = "A remote model is in use"
            text = f"What you send goes to {models.remote_host}."
        elif self._chats.current.store.temporary:
            title = "Temporary chat"
            text = "Nothing said here is written to disk. It is gone when you quit."
        else:
            title = "What's on your mind?"
            text = "Branch from any message, and come back without waiting.\nDrop files here to attach them."
            if models.is_starter:
                text += f"\n\n{STARTER_NOTE}"
        self._title.setText(title)
        self._text.setText(text)
        self._offer.setVisible(not models.can_reply)
