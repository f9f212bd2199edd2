"""One of several alternative replies. Its Stop and Keep stay in sight while its text scrolls."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from app.control.asking import Asking
from app.store.records import Message
from app.ui.chat.message import MessageView, Standing
from app.ui.chat.notes import outcome_of
from app.ui.chat.scroller import Scroller
from app.ui.widgets import STRETCH, button, frame, label, row, set_flag

MakeView = Callable[[QWidget, Message, Standing], MessageView]

_STANDING = Standing(is_last=True, is_alternative=True)
_PADDING = 15
_EDGE = 3  # between the card's border and its scroll bar


class Card(QFrame):
    def __init__(self, board: QWidget, asking: Asking, make_view: MakeView, reply: Message) -> None:
        super().__init__(board)
        self.setObjectName("card")
        self._board = board
        self._title = label("", "heading")
        self.stop = button("Stop", lambda: asking.stop_alternative(self.message_view.message), "small")
        self.keep = button("Keep", lambda: asking.keep(self.message_view.message), "small")
        self._state = label("", "muted")
        line = row(self._title, self._state, STRETCH, self.stop, self.keep, margins=(_PADDING, 7))
        self._header = frame("bar", line)
        self._header.setParent(self)
        self.text: Scroller[MessageView] = Scroller(
            lambda _: self.message_view, lambda _: True, side=_PADDING - _EDGE, top=10, stays_at_start=True
        )
        self.text.setParent(self)
        self.text.setObjectName("clear")
        self.text.viewport().setAutoFillBackground(False)
        self.text.viewport().installEventFilter(self)
        self.message_view = make_view(self.text.viewport(), reply, _STANDING)
        self.text.set_items([reply.id], [0])

    def show_place(self, number: int, is_followed: bool) -> None:
        self._title.setText(f"Reply {number}")
        self.keep.setToolTip(f"Go on with this reply. The others stay in the tree (Alt+{number})")
        self.stop.setAccessibleName(f"Stop reply {number}")
        self.keep.setAccessibleName(f"Keep reply {number}")
        set_flag(self, "followed", is_followed)

    def show_reply(self, reply: Message) -> None:
        self.message_view.update_to(reply, _STANDING)
        self._state.setText(_state_of(reply))
        self.stop.setVisible(reply.state == "streaming")

    def show_line(self, y: int) -> int:
        """Scroll to a line of the message, and say how far down the board that line then is."""
        self.text.bring_into_sight(self.message_view.message.id, y)
        return self.message_view.mapTo(self._board, QPoint(0, y)).y()

    def natural_height(self, width: int) -> int:
        """The height at which nothing would have to scroll."""
        text_height = self.text.height_of_all(self.message_view, width - 2 * _EDGE)
        return self._header.sizeHint().height() + text_height + _EDGE

    def resizeEvent(self, event: QResizeEvent) -> None:
        top = self._header.sizeHint().height()
        self._header.setGeometry(1, 0, self.width() - 2, top)  # within the card's border
        self.text.setGeometry(_EDGE, top, self.width() - 2 * _EDGE, self.height() - top - _EDGE)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # the message wants another height
            QApplication.postEvent(self._board, QEvent(QEvent.Type.LayoutRequest))
        return False


def _state_of(reply: Message) -> str:
    """For the header, since the end of the text may be out of sight. Empty if it ended as it should."""
    if reply.state == "streaming":
        return "writing…"
    if reply.state != "done":
        return reply.state
    if not outcome_of(reply):
        return ""
    return "stopped" if reply.stats and reply.stats.ending == "stopped" else "cut short"
