"""Choosing a word of a reply, by pointer or with the arrow keys."""

from bisect import bisect_right

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent, QTextCursor

from app.ui.markdown.view import TextView
from app.ui.markdown.words import words_of

_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
_MOVES = {
    Qt.Key.Key_Up: QTextCursor.MoveOperation.Up,
    Qt.Key.Key_Down: QTextCursor.MoveOperation.Down,
    Qt.Key.Key_Home: QTextCursor.MoveOperation.Start,
    Qt.Key.Key_End: QTextCursor.MoveOperation.End,
}


class WordPicker(QObject):
    """It takes over the view's mouse and keys until the focus leaves. The selection marks the word."""

    picked = Signal(object, QPoint)  # a Word, and the global position just below it
    stepped = Signal(QPoint)  # the keyboard has moved the mark to this point of the view
    ended = Signal()

    def __init__(self, view: TextView, source: str) -> None:
        super().__init__(view)
        view.write_all()
        self._view = view
        self._words = list(words_of(view.content, source))
        self._index = 0
        view.setFocus()
        view.installEventFilter(self)
        view.viewport().installEventFilter(self)
        view.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._mark(self._index_at(view.cursorForPosition(view.visibleRegion().boundingRect().topLeft())))

    def end(self) -> None:
        view = self._view
        view.removeEventFilter(self)
        view.viewport().removeEventFilter(self)
        view.viewport().unsetCursor()
        view.select(0, 0)
        self.ended.emit()
        self.deleteLater()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            self._mark(self._index_at(self._view.cursorForPosition(event.position().toPoint())))
            if event.type() == QEvent.Type.MouseButtonRelease and event.button() == Qt.MouseButton.LeftButton:
                self._pick()
            return True
        if isinstance(event, QKeyEvent):
            return self._on_key(event)
        is_leaving = isinstance(event, QFocusEvent) and event.lostFocus()
        if event.type() == QEvent.Type.Hide or (
            is_leaving and self._view.window().focusWidget() is not self._view
        ):
            self.end()
        return False

    def _on_key(self, event: QKeyEvent) -> bool:
        key = Qt.Key(event.key())
        if key not in (*_STEPS, *_MOVES, Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            return False
        event.accept()  # ahead of the window's own shortcuts
        if event.type() != QEvent.Type.KeyPress:
            return True
        if key == Qt.Key.Key_Escape:
            self._view.window().setFocus()
        elif key in _STEPS or key in _MOVES:
            self._mark(self._index + _STEPS[key] if key in _STEPS else self._index_after(_MOVES[key]))
            self.stepped.emit(self._view.cursorRect().center())
        else:
            self._pick()
        return True

    def _index_after(self, move: QTextCursor.MoveOperation) -> int:
        """It goes on past lines that have no word."""
        cursor = self._view.textCursor()
        cursor.setPosition(cursor.selectionStart())
        while cursor.movePosition(move) and self._index_at(cursor) == self._index:
            pass
        return self._index_at(cursor)

    def _index_at(self, cursor: QTextCursor) -> int:
        return bisect_right(self._words, cursor.position(), key=lambda word: word.start) - 1

    def _mark(self, index: int) -> None:
        if self._words:
            self._index = max(0, min(index, len(self._words) - 1))
            word = self._words[self._index]
            self._view.select(word.start, word.end)

    def _pick(self) -> None:
        if self._words:
            word = self._words[self._index]
            self.picked.emit(word, self._view.point_below(word.start))
