"""A long column of which only the part near the viewport exists as widgets."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

View = TypeVar("View", bound=QWidget)

_GAP = 8
_AHEAD = 80  # pixels beyond each edge that are kept ready


class Scroller(QAbstractScrollArea, Generic[View]):
    """The position is an item and an offset into it, so a height that changes moves nothing above it.

    Heights of items that were never shown are estimates. At the very end the position follows the end.
    """

    arranged = Signal()

    def __init__(
        self,
        make_view: Callable[[int], View],
        is_in_use: Callable[[View], bool],
        side: int = 24,
        top: int = 18,
        stays_at_start: bool = False,
    ) -> None:
        """`side` and `top` are the margins. The scroll bar lies within the right one.

        One that stays at its start follows the end only after the user has scrolled there.
        """
        super().__init__()
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self._make_view = make_view
        self._is_in_use = is_in_use
        self._side = side
        self._top = top
        self._stays_at_start = stays_at_start
        self.column_width = 720
        self.keys: Sequence[str] = ()
        self.views: dict[str, View] = {}
        self.follows_end = not stays_at_start
        self._heights: list[int] = []
        self._index = 0
        self._offset = -top
        self._arranging = False
        self.verticalScrollBar().setSingleStep(24)

    @property
    def room(self) -> int:
        """The width between the margins."""
        return self.width() - 2 * self._side

    @property
    def position(self) -> tuple[str, int]:
        """The key of the item at the top and how far it is scrolled. At the end, the key is empty."""
        return ("", 0) if self.follows_end or not self.keys else (self.keys[self._index], self._offset)

    def go_to_end(self) -> None:
        self.follows_end = True
        self.arrange()

    def set_items(self, keys: Sequence[str], estimates: Sequence[int]) -> None:
        known = dict(zip(self.keys, self._heights, strict=True))
        self.keys = keys
        self._heights = list(map(known.get, keys, estimates))
        for key in self.views.keys() - set(keys):
            self._discard(key)
        if self._index >= len(keys):
            self._index = 0
            self.follows_end = True

    def discard_views(self) -> None:
        for key in list(self.views):
            self._discard(key)

    def place(self, index: int = 0, offset: int | None = None) -> None:
        """Put the top of the viewport so many pixels into an item, or by default a margin above it."""
        self._index = index
        self._offset = -self._top if offset is None else offset
        self.follows_end = False
        self.arrange()

    def bring_into_sight(self, key: str, y: int) -> None:
        """Scroll only if the point so many pixels into that item is outside the viewport."""
        self.arrange()
        height = self.viewport().height()
        if key not in self.views or not 0 < self.views[key].y() + y < height:
            self.place(self.keys.index(key), y - height // 3)

    def show_whole(self, key: str) -> None:
        """Scroll as little as it takes. Of an item that is taller than the viewport, the top is shown."""
        if view := self.views.get(key):
            top = max(0, min(view.y(), self.viewport().height() - view.height() - _GAP))
            if top != view.y():
                self.place(self.keys.index(key), -top)

    def width_of(self, view: View) -> int:
        return self._column_within(self.width())

    def height_of_all(self, only_view: View, width: int) -> int:
        """The height that a scroller of that width would need to show this one item whole."""
        return self._top + _height_at(only_view, self._column_within(width))

    def arrange(self) -> None:
        if self._arranging or not self.isVisible():
            return
        self._arranging = True
        try:
            self._arrange()
        finally:
            self._arranging = False
        self.arranged.emit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if not self._arranging and self.keys:
            bar = self.verticalScrollBar()
            tops = list(accumulate(self._heights[:-1], initial=self._top))
            self._index = max(0, bisect_right(tops, bar.value()) - 1)
            self._offset = bar.value() - tops[self._index]
            self.follows_end = bar.value() == bar.maximum()
            self.arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self.arrange()
        return super().viewportEvent(event)

    def _arrange(self) -> None:
        height = self.viewport().height()
        count = len(self.keys)
        tops = {} if self.follows_end else self._stack(self._index, -self._offset)
        if self.follows_end or (count - 1 in tops and tops[count - 1] + self._heights[-1] <= height):
            tops = self._stack(count, height)
            self.follows_end = True
        if tops.get(0, 0) > self._top:
            tops = self._stack(0, self._top)
        placed = {self.keys[index]: (top, self._heights[index] - _GAP) for index, top in tops.items()}
        for key, view in list(self.views.items()):
            if key in placed:
                top, view_height = placed[key]
                width = self.width_of(view)
                view.setGeometry((self.width() - width) // 2, top, width, view_height)
            elif self._is_in_use(view):
                view.move(view.x(), -view.height() - _AHEAD)
            else:
                self._discard(key)
        self._index = max((index for index, top in tops.items() if top <= 0), default=0)
        self._offset = -tops.get(self._index, 0)
        bar = self.verticalScrollBar()
        bar.setRange(0, max(0, self._top + sum(self._heights) - height))
        bar.setPageStep(height)
        bar.setValue(self._top + sum(self._heights[: self._index]) + self._offset)
        if self._stays_at_start and bar.maximum() == 0:
            self.follows_end = False

    def _stack(self, anchor: int, anchor_top: int) -> dict[int, int]:
        """The top of each item near the viewport, given that of one."""
        tops = {}
        index = anchor
        top = anchor_top
        while index < len(self.keys) and top < self.viewport().height() + _AHEAD:
            tops[index] = top
            top += self._measure(index)
            index += 1
        index = anchor
        top = anchor_top
        while index > 0 and top > -_AHEAD:
            index -= 1
            top -= self._measure(index)
            tops[index] = top
        return tops

    def _measure(self, index: int) -> int:
        if (key := self.keys[index]) not in self.views:
            made = self._make_view(index)
            made.resize(self.width_of(made), self._heights[index])  # or Qt would try other widths first
            self.views[key] = made
            made.show()
        view = self.views[key]
        self._heights[index] = _height_at(view, self.width_of(view))
        return self._heights[index]

    def _column_within(self, width: int) -> int:
        return max(100, min(self.column_width, width - 2 * self._side))

    def _discard(self, key: str) -> None:
        view = self.views.pop(key)
        if view.isAncestorOf(self.window().focusWidget() or self):
            self.window().setFocus()
        view.hide()
        view.deleteLater()


def _height_at(view: QWidget, width: int) -> int:
    """With the gap below it."""
    wanted = view.heightForWidth(width) if view.hasHeightForWidth() else view.sizeHint().height()
    return wanted + _GAP
