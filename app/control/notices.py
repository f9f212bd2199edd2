"""Things to tell the user, with what to do about them."""

from collections.abc import Callable, Set
from dataclasses import dataclass

from PySide6.QtCore import QMetaObject, QObject, QTimer, Signal, SignalInstance

UNDO_SECONDS = 15


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    action: str = ""
    act: Callable[[], object] | None = None
    is_error: bool = True
    more: tuple[tuple[str, Callable[[], object]], ...] = ()  # further actions, each with its name
    chat_id: str = ""  # it shows only while this chat is open
    until: tuple[SignalInstance, ...] = ()  # any of these says that its cause has passed


class Notices(QObject):
    """The latest notice of each chat and of the window, and the one deletion that can still be undone."""

    changed = Signal()
    deletion_confirmed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._chat_id = ""
        self._waiting: dict[Notice, list[QMetaObject.Connection]] = {}  # oldest first, each with its `until`
        self._deletion: tuple[Notice, Callable[[], object], Callable[[], object]] | None = None
        self.undoable_ids: Set[str] = frozenset()  # of the records that Undo would put back as they were
        self._timer = QTimer(self, singleShot=True, interval=UNDO_SECONDS * 1000)
        self._timer.timeout.connect(self.confirm_deletion)

    @property
    def current(self) -> Notice | None:
        return next((each for each in reversed(self._waiting) if each.chat_id in ("", self._chat_id)), None)

    def set_chat(self, chat_id: str) -> None:
        """Say which chat is open."""
        self._chat_id = chat_id
        self.changed.emit()

    def show(self, notice: Notice | None) -> None:
        """It replaces the last one for the same chat, or for the window. None dismisses the one on show."""
        if notice is None:
            self.withdraw(self.current)
            return
        for earlier in [each for each in self._waiting if each.chat_id == notice.chat_id]:
            self._remove(earlier)
        self._waiting[notice] = [signal.connect(lambda *_: self.withdraw(notice)) for signal in notice.until]
        self.changed.emit()

    def error(self, text: str, chat_id: str = "", until: tuple[SignalInstance, ...] = ()) -> None:
        self.show(Notice(text, chat_id=chat_id, until=until))

    def withdraw(self, notice: Notice | None) -> None:
        if notice in self._waiting:
            self._remove(notice)
            self.changed.emit()

    def dismiss_error(self) -> None:
        """The user has moved on."""
        while (notice := self.current) and notice.is_error:
            self.withdraw(notice)

    def deleted(
        self, text: str, ids: Set[str], undo: Callable[[], object], confirm: Callable[[], object]
    ) -> None:
        earlier = self._deletion
        if earlier:
            _, _, confirm_earlier = earlier
            confirm_earlier()
        self.undoable_ids = ids
        notice = Notice(text, "Undo", self.undo_deletion, is_error=False)
        self._deletion = notice, undo, confirm
        self._timer.start()
        self.show(notice)
        if earlier:
            self.deletion_confirmed.emit()

    def undo_deletion(self) -> None:
        self._end_deletion(undone=True)

    def confirm_deletion(self) -> None:
        self._end_deletion(undone=False)

    def _remove(self, notice: Notice) -> None:
        for connection in self._waiting.pop(notice):
            QObject.disconnect(connection)

    def _end_deletion(self, undone: bool) -> None:
        if self._deletion is None:
            return
        notice, undo, confirm = self._deletion
        if undone:
            undo()  # if this raises, the deletion stays, and Undo can be tried again
        else:
            confirm()
        self._deletion = None
        self.undoable_ids = frozenset()
        self._timer.stop()
        self.withdraw(notice)
        if not undone:
            self.deletion_confirmed.emit()
