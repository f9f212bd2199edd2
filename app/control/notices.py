"""Things to tell the user, with what to do about them."""

from collections.abc import Callable, Set
from dataclasses import dataclass

from PySide6.QtCore import QObject, QTimer, Signal

UNDO_SECONDS = 15


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    action: str = ""
    act: Callable[[], object] | None = None
    is_error: bool = True
    more: tuple[tuple[str, Callable[[], object]], ...] = ()  # further actions, each with its name


class Notices(QObject):
    """The latest notice, and the one deletion that can still be undone."""

    changed = Signal()
    deletion_confirmed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.current: Notice | None = None
        self._deletion: tuple[Notice, Callable[[], object], Callable[[], object]] | None = None
        self.undoable_ids: Set[str] = frozenset()  # of the records that Undo would put back as they were
        self._timer = QTimer(self, singleShot=True, interval=UNDO_SECONDS * 1000)
        self._timer.timeout.connect(self.confirm_deletion)

    def show(self, notice: Notice | None) -> None:
        self.current = notice
        self.changed.emit()

    def error(self, text: str) -> None:
        self.show(Notice(text))

    def withdraw(self, notice: Notice) -> None:
        if self.current is notice:
            self.show(None)

    def dismiss_error(self) -> None:
        """The user has moved on."""
        if self.current and self.current.is_error:
            self.show(None)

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
