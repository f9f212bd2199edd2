"""Getting about the transcript: from message to message by keyboard, and back to the latest one."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from app.ui.chat.message import MessageView
from app.ui.chat.transcript import Transcript
from app.ui.theme import colors
from app.ui.widgets import button

_MARGIN = 12


class Navigator(QObject):
    """Two widgets float over the transcript: a button, and a bar beside the message that has the focus."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._transcript = transcript
        self.latest = button("Latest", transcript.go_to_end, "small", icon="caret-down")
        self.latest.setAccessibleName("Go to the latest message")
        self.latest.setToolTip("Go to the latest message (Alt+End)")
        self._bar = QWidget(autoFillBackground=True)
        for widget in (self.latest, self._bar):
            widget.setParent(transcript)
            widget.hide()
        transcript.arranged.connect(self._place)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._place)

    def step(self, by: int) -> None:
        """Below the last message comes the message box."""
        transcript = self._transcript
        ids = [message.id for message in transcript.messages]
        focused = transcript.focused
        index = max(0, (ids.index(focused.message.id) if focused else len(ids)) + by)
        if index >= len(ids):
            transcript.window().setFocus()
        elif view := transcript.reveal(ids[index]):
            (view.editor or view.body.text).setFocus(Qt.FocusReason.ShortcutFocusReason)

    def run(self, keys: str) -> None:
        """Do what these keys do to the message that has the focus, or else to the last one."""
        view = self._transcript.focused or self._last_view()
        if view and view.editor is None:
            self._transcript.commands.run(keys, view)

    def _last_view(self) -> MessageView | None:
        """It is scrolled to only if it is nowhere near the viewport."""
        if not self._transcript.path:
            return None
        id = self._transcript.path[-1].id
        view = self._transcript.views.get(id)
        return view if isinstance(view, MessageView) else self._transcript.reveal(id)

    def _place(self) -> None:
        transcript = self._transcript
        self.latest.setVisible(not transcript.follows_end)
        if not transcript.follows_end:
            size = self.latest.sizeHint()
            self.latest.resize(size)
            self.latest.move(
                (transcript.width() - size.width()) // 2, transcript.height() - size.height() - _MARGIN
            )
        view = transcript.focused
        is_marked = view is not None and view.parent() is transcript.viewport() and view.editor is None
        self._bar.setVisible(is_marked)
        if view and is_marked:
            self._bar.setPalette(QPalette(QColor(colors().accent)))
            self._bar.setGeometry(view.x() - _MARGIN, view.y() + view.body.y(), 2, view.body.height())
