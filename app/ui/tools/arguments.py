"""Showing and editing a call's arguments."""

import json

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QWidget

from app.control.call_actions import CallActions
from app.store.records import Message
from app.tools.calls import parse_arguments, shown_arguments
from app.tools.errors import ToolError
from app.ui.dialogs.simple import Dialog
from app.ui.growing_box import GrowingBox
from app.ui.widgets import STRETCH, label

_MAX_LINES = 14


class ArgumentsBox(GrowingBox):
    def __init__(self, text: str, is_editable: bool) -> None:
        super().__init__("Arguments", _MAX_LINES if is_editable else 1, _MAX_LINES)
        self.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.setReadOnly(not is_editable)
        self.set_text(text)


class ArgumentsDialog(Dialog):
    def __init__(self, parent: QWidget, calls: CallActions, message: Message) -> None:
        assert message.call
        super().__init__(parent, f"Call {message.call.name}")
        self._calls = calls
        self._message = message
        self.box = ArgumentsBox(shown_arguments(message.call.arguments), is_editable=True)
        self.problem = label("", "problem", wrap=True)
        about = label("The call is made on a new branch. The original stays.", "muted", wrap=True)
        self.fill(about, self.box, self.problem, STRETCH, confirm="Call")
        self.setMinimumWidth(520)

    def accept(self) -> None:
        try:
            arguments = json.dumps(parse_arguments(self.box.text), ensure_ascii=False)
        except ToolError as error:
            self.problem.setText(str(error))
            return
        if self._calls.call_with(self._message, arguments):
            super().accept()
        else:
            self.problem.setText("This needs a model, and no reply being written in this chat.")


def edit_arguments(parent: QWidget, calls: CallActions, message: Message) -> None:
    ArgumentsDialog(parent, calls, message).open()
