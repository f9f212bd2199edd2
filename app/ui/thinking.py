"""The choice of how much the model reasons before it answers."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from app.control.chat_list import ChatList
from app.control.models import Models
from engine.chat import EFFORTS, USUAL_EFFORTS
from engine.events import ModelInfo

_OFF = "off"
_TITLES = {"": "default", "xhigh": "extra high"}


class ThinkingChoice(QComboBox):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Reasoning")
        self.setToolTip("How much the model reasons before it answers")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.activated.connect(self.chosen)

    @property
    def thinking(self) -> bool:
        return bool(self.currentData() != _OFF)

    @property
    def effort(self) -> str:
        return str(self.currentData()) if self.thinking else ""

    def show_choice(self, thinking: bool, effort: str, model: ModelInfo | None) -> None:
        """Offer what the model takes, or without one the usual levels. The present choice is always there."""
        current = effort if thinking else _OFF
        offered = {"", current, *(model.efforts if model else USUAL_EFFORTS)}
        if model is None or model.can_turn_off_thinking:
            offered.add(_OFF)
        choices = [choice for choice in ("", _OFF, *EFFORTS) if choice in offered]
        if choices != [self.itemData(index) for index in range(self.count())]:
            self.clear()
            for choice in choices:
                self.addItem(f"Think: {_TITLES.get(choice, choice)}", choice)
        self.setCurrentIndex(max(0, self.findData(current)))


class ChatThinking(ThinkingChoice):
    """The open chat's choice. It shows only for a model whose template has one."""

    def __init__(self, chats: ChatList, models: Models) -> None:
        super().__init__()
        self._chats = chats
        self._models = models
        self.chosen.connect(self._apply)
        chats.list_changed.connect(self.refresh)
        models.changed.connect(self.refresh)

    def refresh(self) -> None:
        chat = self._chats.current.chat
        info = self._models.info
        self.show_choice(chat.thinking, chat.effort, info)
        self.setVisible(info is not None and (info.can_turn_off_thinking or bool(info.efforts)))

    def _apply(self) -> None:
        self._chats.change(self._chats.current.chat.id, thinking=self.thinking, effort=self.effort)
