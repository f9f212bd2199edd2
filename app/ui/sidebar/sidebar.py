"""Pins, chats and their branches; or, while there is a query, what it finds."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit

from app.control.workspace import Workspace
from app.ui.chat.editor import dropped_files
from app.ui.dialogs.pin import PinDialog
from app.ui.menus import (
    DELETE,
    RENAME,
    Entries,
    branch_entries,
    chat_entries,
    library_entries,
    menu_of,
    pin_entries,
)
from app.ui.rows import Row, RowList
from app.ui.sidebar.device import DeviceNote
from app.ui.sidebar.listing import chat_rows, hit_rows, pin_rows
from app.ui.widgets import STRETCH, button, column, having, icon_button, row

_PAGE = 100


class Sidebar(QFrame):
    found = Signal(str, str)  # a text, the id of the message that holds it

    def __init__(self, workspace: Workspace, open_settings: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(190)
        self._workspace, chats = workspace, workspace.chats
        self._limit = _PAGE
        self.query = having(
            QLineEdit(placeholderText="Search", clearButtonEnabled=True), accessibleName="Search all chats"
        )
        self.list = RowList("Pins and chats")
        self.archive = icon_button("archive", "Archived chats", self._refresh)
        self.archive.setCheckable(True)
        self.exchange = icon_button("exchange", "Import and export", self._show_exchange)
        self.setAcceptDrops(True)
        top = row(
            button(" New chat", chats.new, "flat", "plus"),
            STRETCH,
            icon_button("eye-slash", "New temporary chat", lambda: chats.new(temporary=True), "Ctrl+Shift+N"),
            icon_button("push-pin", "New pin", lambda: PinDialog(self, workspace.pins).open(), "Ctrl+P"),
            spacing=0,
        )
        bottom = row(
            button(" Settings", open_settings, "flat", "gear"),
            STRETCH,
            self.exchange,
            self.archive,
            spacing=0,
        )
        self.setLayout(column(top, self.query, self.list, DeviceNote(workspace), bottom, margins=(8, 8)))
        workspace.overview_changed.connect(self._refresh)
        self.query.textChanged.connect(self._refresh)
        self.query.textChanged.connect(lambda: self.found.emit("", ""))
        self.query.returnPressed.connect(lambda: self._choose(self.list.rows[0]))
        self.list.chosen.connect(self._choose)
        self.list.menu_wanted.connect(self._show_menu)
        only_here = Qt.ShortcutContext.WidgetShortcut
        QShortcut(QKeySequence("Down"), self.query, self.list.setFocus, context=only_here)
        QShortcut(QKeySequence("F2"), self.list, lambda: self._act(RENAME), context=only_here)
        QShortcut(QKeySequence("Delete"), self.list, lambda: self._act(DELETE, "Release"), context=only_here)
        self._refresh()

    def begin_search(self) -> None:
        self.query.setFocus()
        self.query.selectAll()

    def step_chat(self, by: int) -> None:
        ids = [row.id for row in self.list.rows if row.kind == "chat"]
        if (current := self._workspace.chats.current.chat.id) in ids:
            self._workspace.chats.open(ids[(ids.index(current) + by) % len(ids)])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        for path in dropped_files(event.mimeData()):
            self._workspace.exchange.import_from(path)

    def _show_exchange(self) -> None:
        menu_of(self, library_entries(self, self._workspace)).popup(self.exchange.mapToGlobal(QPoint()))

    def _refresh(self) -> None:
        workspace, archived = self._workspace, self.archive.isChecked()
        if query := self.query.text().strip():
            self.list.set_rows(hit_rows(workspace, query))
        else:
            pins = () if archived else pin_rows(workspace)
            self.list.set_rows([*pins, *chat_rows(workspace, archived, self._limit)])

    def _choose(self, row: Row) -> None:
        chats = self._workspace.chats
        match row.kind:
            case "pin":
                chats.new(self._workspace.pins.all[row.id])
            case "chat":
                chats.open(row.id)
            case "branch":
                chats.view(row.id)
            case "hit":
                chat_id, message_id = row.id.split("\0")
                chats.open(chat_id)
                chats.go_to(message_id)
                self.found.emit(self.query.text().split()[0], message_id)
            case "more":
                self._limit *= 3
                self._refresh()

    def _entries(self, row: Row | None) -> Entries:
        entries = {"chat": chat_entries, "branch": branch_entries, "pin": pin_entries}
        return entries[row.kind](self, self._workspace, row.id) if row and row.kind in entries else {}

    def _show_menu(self, row: Row, position: QPoint) -> None:
        if entries := self._entries(row):
            menu_of(self, entries).popup(position)

    def _act(self, *names: str) -> None:
        for name, act in self._entries(self.list.current_row).items():
            if name in names:
                act()
