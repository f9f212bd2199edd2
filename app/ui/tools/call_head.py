"""The top of a call's card: a line that unfolds it, the arguments, and the question whether it may run."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QToolButton, QWidget

from app.control.call_actions import CallActions
from app.store.records import Message
from app.tools.approvals import Answer
from app.tools.calls import shown_arguments
from app.tools.config import foreign_host
from app.ui.theme import set_icon
from app.ui.tools.arguments import ArgumentsBox, edit_arguments
from app.ui.tools.wording import call_in_brief, whereabouts
from app.ui.widgets import STRETCH, ElidedLabel, button, column, empty, frame, having, label, literal, row

_MAX_NAME_WIDTH = 260


class CallHead(QWidget):
    unfolded = Signal(bool)  # the owner shows the result

    def __init__(self, calls: CallActions, message: Message) -> None:
        super().__init__()
        assert message.call
        self._calls = calls
        self._message = message
        self.toggle = having(
            QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon),
            objectName="disclosure",
            checkable=True,
        )
        name = self.fontMetrics().elidedText(message.call.name, Qt.TextElideMode.ElideMiddle, _MAX_NAME_WIDTH)
        self.toggle.setText(literal(name))
        self.toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.brief = ElidedLabel("", "muted")
        self.arguments: ArgumentsBox | None = None  # made when it is first shown
        self._question = column()
        self._is_asking = False
        self._lines = column(row(self.toggle, self.brief, STRETCH), self._question)
        self.setLayout(self._lines)
        self.toggle.toggled.connect(self._refresh)
        self.toggle.toggled.connect(self.unfolded)
        self._refresh()

    def show_message(self, message: Message) -> None:
        self._message = message
        self._refresh()

    def _refresh(self) -> None:
        call = self._message.call
        assert call
        stage = self._calls.stage_of(self._message)
        set_icon(self.toggle, "caret-down" if self.toggle.isChecked() else "caret-right")
        self.brief.setText(call_in_brief(self._message, stage))
        shows_arguments = self.toggle.isChecked() or stage == "approval"
        if shows_arguments and self.arguments is None:
            self.arguments = ArgumentsBox(shown_arguments(call.arguments), is_editable=False)
            self._lines.insertWidget(1, self.arguments)
        if self.arguments:
            self.arguments.setVisible(shows_arguments)
        if self._is_asking != (stage == "approval"):
            self._is_asking = stage == "approval"
            empty(self._question)
            if self._is_asking:
                self._ask()

    def _ask(self) -> None:
        """Neither a key meant for the draft nor a double click on the call before this one approves it."""
        server = self._calls.server_of(self._message)
        answer = partial(self._calls.answer, self._message)
        allowing = row(
            button("Allow once", partial(answer, Answer.ONCE), "primary"),
            button("In this chat", partial(answer, Answer.CHAT)),
            button("Always", partial(answer, Answer.ALWAYS)),
            STRETCH,
        )
        refusing = row(
            button("Deny", partial(answer, Answer.DENY)),
            button("Edit…", partial(edit_arguments, self, self._calls, self._message)),
            STRETCH,
        )
        style = "problem" if server and foreign_host(server.url) else "muted"
        where = label(whereabouts(server) if server else "Its server was removed.", style, wrap=True)
        question = having(frame("clear", column(where, allowing, refusing)), enabled=False)
        QTimer.singleShot(QApplication.doubleClickInterval(), question, partial(question.setEnabled, True))
        self._question.addWidget(question)
