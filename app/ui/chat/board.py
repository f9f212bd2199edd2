"""Alternative replies side by side, in as many columns as stay readable."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect
from PySide6.QtGui import QFont, QFontInfo, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.control.message_actions import MessageActions
from app.store.records import Message
from app.ui.chat.actions import Switcher
from app.ui.chat.card import Card, MakeView
from app.ui.widgets import STRETCH, ElidedLabel, empty, frame, row

_NARROWEST_EMS = 19  # of a card
_WIDEST_EMS = 38
_LOWEST_EMS = 17
_GAP = 10
_QUESTION_PIXELS = 100  # of the viewport are left to the question above


class Board(QWidget):
    """It has no layout, since the number of columns depends on its width.

    A card is as tall as its text until the board fills the viewport. From then on the card scrolls.
    """

    def __init__(self, parent: QWidget, actions: MessageActions, make_view: MakeView, font: QFont) -> None:
        super().__init__(parent)
        self._actions = actions
        self._make_view = make_view
        self._em = QFontInfo(font).pixelSize()
        self.visible_height = parent.height()
        self.parent_id: str | None = None
        self.cards: dict[str, Card] = {}  # by the id of each one's reply, in their order
        self._hint = ElidedLabel(style="muted")
        self._switcher = row()
        self._footer = frame("clear", row(self._switcher, self._hint, STRETCH, margins=(2, 0)))
        self._footer.setParent(self)
        self._footer_height = self.fontMetrics().height() + 12
        policy = QSizePolicy()
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    @property
    def is_in_use(self) -> bool:
        """Always, so that each card stays where it was scrolled to."""
        return True

    @property
    def widest(self) -> int:
        return len(self.cards) * _WIDEST_EMS * self._em

    def show_replies(self, replies: Sequence[Message], followed_id: str) -> None:
        """The next message would follow the reply of that id."""
        earlier = self.cards
        self.cards = {}
        self.parent_id = replies[0].parent_id
        for number, reply in enumerate(replies, 1):
            card = earlier.pop(reply.id, None) or Card(self, self._actions.asking, self._make_view, reply)
            card.show_place(number, is_followed=reply.id == followed_id)
            card.show_reply(reply)
            card.show()
            self.cards[reply.id] = card
        for card in earlier.values():
            if card.isAncestorOf(self.window().focusWidget() or self):
                self.window().setFocus()
            card.hide()
            card.deleteLater()
        number = list(self.cards).index(followed_id) + 1
        self._hint.setText(f"Keep one, or send a message to go on from reply {number}.")
        self._show_switcher(replies)
        self._place()

    def show_reply(self, reply: Message) -> None:
        self.cards[reply.id].show_reply(reply)

    def heightForWidth(self, width: int) -> int:
        return max(box.bottom() for box in self._boxes(width)) + 4 + self._footer_height

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # a card's text has grown
            self._place()
            self.updateGeometry()
        return super().event(event)

    def _show_switcher(self, replies: Sequence[Message]) -> None:
        """It leads to the siblings that are not on the board."""
        siblings = [sibling.id for sibling in self._actions.conversation.children(self.parent_id)]
        empty(self._switcher)
        if len(siblings) > len(replies):
            numbers = range(siblings.index(replies[0].id) + 1, siblings.index(replies[-1].id) + 2)
            self._switcher.addWidget(Switcher(self._actions, replies, numbers, len(siblings)))

    def _place(self) -> None:
        if not self.isVisible():  # it has no width yet
            return
        for card, box in zip(self.cards.values(), self._boxes(self.width()), strict=True):
            card.setGeometry(box)
        self._footer.setGeometry(0, self.height() - self._footer_height, self.width(), self._footer_height)

    def _boxes(self, width: int) -> list[QRect]:
        cards = list(self.cards.values())
        fitting = max(1, (width + _GAP) // (_NARROWEST_EMS * self._em + _GAP))
        rows = math.ceil(len(cards) / fitting)
        columns = math.ceil(len(cards) / rows)  # so four make a square, and not three and one
        card_width = (width + _GAP) // columns - _GAP
        room = self.visible_height - _QUESTION_PIXELS - self._footer_height
        tallest = max(_LOWEST_EMS * self._em, room // rows - _GAP)
        boxes = []
        top = 0
        for start in range(0, len(cards), columns):
            beside = cards[start : start + columns]
            height = min(tallest, max(card.natural_height(card_width) for card in beside))
            boxes += [QRect(at * (card_width + _GAP), top, card_width, height) for at in range(len(beside))]
            top += height + _GAP
        return boxes
