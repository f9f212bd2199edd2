"""The sidebar's list, in which several chats can be selected and dragged to a folder."""

from PySide6.QtCore import QMimeData, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QDrag, QDragEnterEvent, QDragLeaveEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QListView

from app.ui.rows import Index, RowList

CHAT_IDS = "application/x-branchline-chat-ids"  # one to a line
_EDGE = 24  # pixels; a drag that is this near the top or the bottom scrolls the list


class ChatRows(RowList):
    dropped = Signal(list, str)  # the ids of chats, and that of a folder; empty to take them out of theirs
    selected = Signal()

    def __init__(self) -> None:
        super().__init__("Pins and chats")
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setDragEnabled(True)
        self.setAcceptDrops(True)
        self.selected_ids: list[str] = []  # of chats, from the top
        self._target_id = ""  # of the folder under a drag
        self.selectionModel().selectionChanged.connect(self._on_selection)
        self.model().modelReset.connect(self._on_selection)

    def select_only(self, chat_id: str) -> None:
        numbers = (n for n, row in enumerate(self.rows) if (row.kind, row.id) == ("chat", chat_id))
        flags = self.selectionModel().SelectionFlag.ClearAndSelect
        number = next(numbers, None)
        self.selectionModel().select(
            QModelIndex() if number is None else self.model().index(number, 0), flags
        )

    def is_picked(self, index: Index) -> bool:
        row = self.rows[index.row()]
        if row.kind == "folder":
            return row.id == self._target_id
        return row.kind == "chat" and len(self.selected_ids) > 1 and self.selectionModel().isSelected(index)

    def startDrag(self, actions: Qt.DropAction) -> None:
        if self.current_row is None or self.current_row.id not in self.selected_ids:
            return
        data = QMimeData()
        data.setData(CHAT_IDS, "\n".join(self.selected_ids).encode())
        drag = QDrag(self)
        drag.setMimeData(data)
        drag.setPixmap(self.viewport().grab(self.visualRect(self.currentIndex())))
        drag.setHotSpot(QPoint(-12, -12))  # beside the pointer, so that it hides no folder
        drag.exec(Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Files are left to the sidebar."""
        event.setAccepted(event.mimeData().hasFormat(CHAT_IDS))

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        position = event.position().toPoint()
        if not _EDGE < position.y() < self.viewport().height() - _EDGE:
            self.startAutoScroll()
        self._aim(self._folder_at(position))
        event.accept()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.stopAutoScroll()
        self._aim("")

    def dropEvent(self, event: QDropEvent) -> None:
        self.stopAutoScroll()
        self._aim("")
        ids = bytes(event.mimeData().data(CHAT_IDS).data()).decode().splitlines()
        self.dropped.emit(ids, self._folder_at(event.position().toPoint()))
        event.accept()

    def _folder_at(self, position: QPoint) -> str:
        """The id of the folder whose row, or one of whose chats, is there."""
        above = self.rows[: self.indexAt(position).row() + 1]
        top = next((row for row in reversed(above) if not row.indent), None)
        return top.id if top and top.kind == "folder" else ""

    def _aim(self, folder_id: str) -> None:
        self._target_id = folder_id
        self.viewport().update()

    def _on_selection(self) -> None:
        rows = (self.rows[number] for number in sorted(index.row() for index in self.selectedIndexes()))
        self.selected_ids = [row.id for row in rows if row.kind == "chat"]
        self.viewport().update()
        self.selected.emit()
