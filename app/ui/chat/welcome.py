"""What an empty chat shows."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.catalogue import recommendations
from app.control.chat_list import ChatList
from app.control.models import Models
from app.ui.widgets import STRETCH, button, column, empty, frame, label, literal, row, set_flag
from app.ui.wording import RoughFit, fit_in_short
from engine.chat import STARTER

STARTER_NOTE = "The starter is tiny and often wrong: it is only for trying the app."
_MAX_OFFERED_MODELS = 3
_MAX_NAME_WIDTH = 230


class Welcome(QWidget):
    repository_wanted = Signal(str)

    def __init__(self, chats: ChatList, models: Models) -> None:
        super().__init__()
        self._chats = chats
        self._models = models
        self._has_searched = False
        self._title = label("", "figure")
        self._text = label("", "muted", wrap=True)
        note = label(f"{STARTER_NOTE}\nIt is a 270 MB download from huggingface.co.", "muted", wrap=True)
        self.starter = button("Try the starter model", lambda: models.load(STARTER))
        self.recommended = button("", self._get_recommended)
        self._found = column(spacing=8)
        own = button("All your models…", models.show_dialog)
        choices = column(self._found, self.recommended, own, self.starter, spacing=8)
        self._offer = frame("clear", column(row(STRETCH, choices, STRETCH), note, spacing=14))
        for text in (self._title, self._text, note):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(
            column(STRETCH, self._title, self._text, self._offer, STRETCH, spacing=14, margins=(32, 0))
        )
        for signal in (models.changed, models.library.changed, chats.opened):
            signal.connect(self._refresh)
        self._refresh()

    def _get_recommended(self) -> None:
        entry = recommendations(self._models.status.hardware)[0]
        self.repository_wanted.emit(entry.repository)

    def _refresh(self) -> None:
        title, text = self._greeting()
        self._title.setText(title)
        self._text.setText(text)
        self._offer.setVisible(not self._models.can_reply)
        if not self._models.can_reply:
            self._offer_models()

    def _greeting(self) -> tuple[str, str]:
        models = self._models
        if not models.can_reply and models.last:
            return "No model is loaded", f"Your next message loads {models.name_of(models.last)}."
        if not models.can_reply:
            return "Welcome to Branchline", "Choose a model to begin. Your chats stay on this computer."
        if models.remote_host:
            return "A remote model is in use", f"What you send goes to {models.remote_host}."
        if self._chats.current.store.temporary:
            return "Temporary chat", "Nothing said here is written to disk. It is gone when you quit."
        text = "Branch from any message, and come back without waiting.\nDrop files here to attach them."
        return "What's on your mind?", f"{text}\n\n{STARTER_NOTE}" if models.is_starter else text

    def _offer_models(self) -> None:
        """The hardware is known once the engine has started, by when any last model is on its way."""
        models = self._models
        hardware = models.status.hardware
        if hardware and not self._has_searched:
            self._has_searched = True
            models.library.scan()
        self.recommended.setEnabled(hardware is not None)
        self.recommended.setText(f"Get {recommendations(hardware)[0].title}, which suits this computer…")
        empty(self._found)
        offered = self._best_on_this_computer()
        for index, (path, fit) in enumerate(offered):
            name = self.fontMetrics().elidedText(
                models.name_of(path), Qt.TextElideMode.ElideMiddle, _MAX_NAME_WIDTH
            )
            use = button(f"Use {literal(name)} ({fit})", partial(models.use, path))
            set_flag(use, "primary", index == 0)
            self._found.addWidget(use)
        set_flag(self.recommended, "primary", not offered)

    def _best_on_this_computer(self) -> Sequence[tuple[str, RoughFit]]:
        """Those that fit the card come first, from the largest. The others follow, from the smallest."""
        hardware = self._models.status.hardware
        files = [choice.file for choice in self._models.library.choices if choice.file]
        files.sort(key=lambda file: file.bytes)
        fits = [(file.path, fit_in_short(file.bytes, hardware)) for file in files]
        on_card = [(path, fit) for path, fit in reversed(fits) if fit is RoughFit.CARD]
        slower = [(path, fit) for path, fit in fits if fit in (RoughFit.PARTLY, RoughFit.RAM)]
        return [*on_card, *slower][:_MAX_OFFERED_MODELS]
