"""What a message says: its files, its reasoning and its text."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics
from PySide6.QtWidgets import QFrame, QToolButton, QWidget

from app.store.outline import excerpt
from app.store.records import Message
from app.ui.chat.chips import Chips
from app.ui.dialogs.simple import show_text
from app.ui.markdown.copying import selected_text
from app.ui.markdown.typed import has_code
from app.ui.markdown.view import TextView
from app.ui.theme import set_icon
from app.ui.tools.call_head import CallHead
from app.ui.tools.wording import tools_in_brief
from app.ui.widgets import STRETCH, ElidedLabel, button, column, frame, having, label, row

# Beyond this a message is cut short in the transcript, with a button for the whole.
SHOWN_CHARACTERS = {"system": 600, "user": 4000, "assistant": 200_000, "tool": 4000}
_PADDING = (14, 9)


class Body(QFrame):
    def __init__(self, message: Message, font: QFont, head: CallHead | None = None) -> None:
        """A call that is given a head is folded up to it at first."""
        super().__init__()
        self.setObjectName({"user": "bubble", "system": "card", "tool": "card"}.get(message.role, "clear"))
        self._message = message
        self._font = font
        is_reply = message.role == "assistant"
        shows_code = message.role == "user" and has_code(message.content[: SHOWN_CHARACTERS["user"]])
        self.text = TextView(font, markdown=is_reply, muted=message.role == "system", code=shows_code)
        self.text.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # the message has the menu
        self.text.setAccessibleName(
            {"user": "Your message", "system": "System prompt", "tool": "Result"}.get(message.role, "Reply")
        )
        self.reasoning: TextView | None = None
        self.toggle: QToolButton | None = None
        self._lines = column(self.text, margins=(0, 0) if is_reply else _PADDING)
        self.setLayout(self._lines)
        self._has_chips = False
        self._whole: QWidget | None = None
        self.head = head
        if head:
            self._lines.insertWidget(0, head)
            head.unfolded.connect(lambda: self.show_message(self._message))
        elif message.call:
            self._lines.insertWidget(0, ElidedLabel(excerpt(message), "muted"))
        if message.tools:
            self._lines.addWidget(label(tools_in_brief(message.tools), "muted", wrap=True))
        if (
            not message.attachments
            and message.role == "user"
            and len(message.content) < 400
            and "\t" not in message.content
            and not shows_code
        ):
            widest = max(map(QFontMetrics(font).horizontalAdvance, message.content.split("\n")))
            self.setMaximumWidth(widest + 2 * _PADDING[0] + 4)
        self.show_message(message)

    @property
    def selection(self) -> str:
        views = [view for view in (self.text, self.reasoning) if view and view.textCursor().hasSelection()]
        return selected_text(views[0].textCursor()) if views else ""

    def show_message(self, message: Message) -> None:
        self._message = message
        limit = SHOWN_CHARACTERS[message.role]
        self.text.show_text(message.content[:limit])
        if message.attachments and not self._has_chips:  # a call gets its files with its result
            self._has_chips = True
            chips = Chips()
            self._lines.insertWidget(1 if self.head else 0, chips)
            chips.show_files(message.attachments)
        if len(message.content) > limit and self._whole is None:
            whole = button(
                "Show the whole message", lambda: show_text(self, "Message", self._message.content)
            )
            self._whole = frame("clear", row(whole, STRETCH))
            self._lines.addWidget(self._whole)
        if self.head:
            self.head.show_message(message)
        if self.head or message.tools:
            self._fold_text()
        if message.reasoning:
            self.toggle = self.toggle or self._add_toggle()
            self.toggle.setText(
                "Reasoning…" if message.state == "streaming" and not message.content else "Reasoning"
            )
            if self.reasoning and not self.reasoning.isHidden():
                self.reasoning.show_text(message.reasoning[:limit])

    def sizeHint(self) -> QSize:
        """Only the height for a width counts. Qt's own hint would lay all the text out at another width."""
        return QSize(0, 0)

    def _fold_text(self) -> None:
        is_open = self.head is None or self.head.toggle.isChecked()
        self.text.setVisible(is_open and bool(self._message.content))
        if self._whole:
            self._whole.setVisible(is_open)

    def _add_toggle(self) -> QToolButton:
        toggle = having(
            QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon), objectName="muted"
        )
        toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_icon(toggle, "caret-right")
        toggle.clicked.connect(self._toggle_reasoning)
        self._lines.insertWidget(0, toggle, alignment=Qt.AlignmentFlag.AlignLeft)
        return toggle

    def _toggle_reasoning(self) -> None:
        assert self.toggle is not None
        opening = self.reasoning is None or self.reasoning.isHidden()
        if self.reasoning is None:
            self.reasoning = TextView(self._font, muted=True)
            self.reasoning.setAccessibleName("Reasoning")
            self.reasoning.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
            self._lines.insertWidget(1, self.reasoning)
        self.reasoning.setVisible(opening)
        set_icon(self.toggle, "caret-down" if opening else "caret-right")
        self.show_message(self._message)
