"""One branch in Compare."""

from collections.abc import Sequence
from itertools import accumulate

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFont, QTextCursor
from PySide6.QtWidgets import QComboBox, QFrame, QTextEdit

from app.store.message_tree import MessageTree
from app.store.outline import branch_label
from app.store.records import Message
from app.ui.chat.body import Body
from app.ui.markdown.view import TextView
from app.ui.theme import colors
from app.ui.widgets import STRETCH, ElidedLabel, button, column, empty, having, icon_button, row, scrolling


class BranchColumn(QFrame):
    text_changed = Signal()  # long messages are written out over several turns of the event loop

    def __init__(self, conversation: MessageTree, leaf_id: str, font: QFont) -> None:
        super().__init__()
        self.setObjectName("card")
        self._font = font
        self.messages: Sequence[Message] = ()
        self.views: list[TextView] = []
        self.choice = having(QComboBox(), accessibleName="Branch")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for number, leaf in enumerate(conversation.leaves(), 1):
            self.choice.addItem(f"{number}. {branch_label(conversation, leaf)}", leaf.id)
        self.choice.setCurrentIndex(self.choice.findData(leaf_id))
        self.remove = icon_button("x", "Take this branch out of the comparison", None)
        self.go_on = button("Continue with this one", None)
        self._bodies = column(spacing=10)
        self._models = ElidedLabel(style="hint")
        page = scrolling(column(self._bodies, STRETCH, margins=(6, 4)))
        # To decide on a scroll bar, Qt would try a narrower width, and leave the text wrapped at it.
        page.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar = page.verticalScrollBar()
        bar.setEnabled(False)
        bar.rangeChanged.connect(lambda least, most: bar.setEnabled(most > least))
        top = row(self.choice, self.remove, spacing=2)
        top.setStretch(0, 1)
        self.setLayout(column(top, page, self._models, self.go_on, margins=(6, 6)))

    @property
    def leaf_id(self) -> str:
        return str(self.choice.currentData())

    def show_messages(self, messages: Sequence[Message]) -> None:
        """Those that are already on show stay, with the place that they are scrolled to."""
        if messages[: len(self.messages)] != self.messages:
            empty(self._bodies)
            self.views = []
        for message in messages[len(self.views) :]:
            body = Body(message, self._font)
            body.text.content.contentsChanged.connect(self.text_changed)
            self._bodies.addWidget(body)
            self.views.append(body.text)
        self.messages = messages
        names = dict.fromkeys(message.stats.model for message in messages if message.stats)
        self._models.setText(", ".join(filter(None, names)))


def highlight(view: TextView, ranges: Sequence[tuple[int, int]]) -> None:
    """The ranges count the characters of the document's raw text, where Qt counts UTF-16 units."""
    units = [0, *accumulate(2 if character > "\uffff" else 1 for character in view.content.toRawText())]
    selections = []
    for start, end in ranges:
        cursor = QTextCursor(view.content)
        cursor.setPosition(units[start])
        cursor.setPosition(units[end], QTextCursor.MoveMode.KeepAnchor)
        selection = QTextEdit.ExtraSelection()
        selection.cursor = cursor
        selection.format.setBackground(QColor(colors().differing))
        selections.append(selection)
    view.setExtraSelections(selections)
