"""Pins, chats and their branches; or, while there is a query, what it finds."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit

from app.control.chat_list import ChatList
from app.control.pins import Pins
from app.ui.chat.editor import dropped_files
from app.ui.rows import DELETE, RELEASE, RENAME, Row, RowList
from app.ui.sidebar.device import DeviceNote
from app.ui.sidebar.listing import Listing
from app.ui.widgets import STRETCH, Entries, button, column, having, icon_button, menu_of, row

_PAGE = 100


class Sidebar(QFrame):
    found = Signal(str, str)  # a text, the id of the message that holds it
    settings_wanted = Signal()
    pin_wanted = Signal()
    file_dropped = Signal(object)  # a path

    def __init__(
        self,
        chats: ChatList,
        pins: Pins,
        listing: Listing,
        device: DeviceNote,
        entries_of: Callable[[str, str], Entries],
    ) -> None:
        """`entries_of` gives the menu for a kind of row and an id."""
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(190)
        self._chats = chats
        self._pins = pins
        self._listing = listing
        self._entries_of = entries_of
        self._limit = _PAGE
        self.query = having(
            QLineEdit(placeholderText="Search", clearButtonEnabled=True), accessibleName="Search all chats"
        )
        self.list = RowList("Pins and chats")
        self.archive = icon_button("archive", "Archived chats", self.refresh)
        self.archive.setCheckable(True)
        self.exchange = icon_button("exchange", "Import and export", self._show_exchange)
        self.setAcceptDrops(True)
        top = row(
            button(" New chat", chats.new, "flat", "plus"),
            STRETCH,
            icon_button("eye-slash", "New temporary chat", lambda: chats.new(temporary=True), "Ctrl+Shift+N"),
            icon_button("push-pin", "New pin", self.pin_wanted.emit, "Ctrl+P"),
            spacing=0,
        )
        bottom = row(
            button(" Settings", self.settings_wanted.emit, "flat", "gear"),
            STRETCH,
            self.exchange,
            self.archive,
            spacing=0,
        )
        self.setLayout(column(top, self.query, self.list, device, bottom, margins=(8, 8)))
        self.query.textChanged.connect(self.refresh)
        self.query.textChanged.connect(lambda: self.found.emit("", ""))
        self.query.returnPressed.connect(lambda: self._choose(self.list.rows[0]))
        self.list.chosen.connect(self._choose)
        self.list.menu_wanted.connect(self._show_menu)
        only_here = Qt.ShortcutContext.WidgetShortcut
        QShortcut(QKeySequence("Down"), self.query, self.list.setFocus, context=only_here)
        QShortcut(QKeySequence("F2"), self.list, lambda: self._act(RENAME), context=only_here)
        QShortcut(QKeySequence("Delete"), self.list, lambda: self._act(DELETE, RELEASE), context=only_here)
        self.refresh()

    def begin_search(self) -> None:
        self.query.setFocus()
        self.query.selectAll()

    def step_chat(self, by: int) -> None:
        ids = [row.id for row in self.list.rows if row.kind == "chat"]
        if (current := self._chats.current.chat.id) in ids:
            self._chats.open(ids[(ids.index(current) + by) % len(ids)])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        for path in dropped_files(event.mimeData()):
            self.file_dropped.emit(path)

    def _show_exchange(self) -> None:
        menu_of(self, self._entries_of("exchange", "")).popup(self.exchange.mapToGlobal(QPoint()))

    def refresh(self) -> None:
        archived = self.archive.isChecked()
        if query := self.query.text().strip():
            self.list.set_rows(self._listing.hit_rows(query))
        else:
            pins = () if archived else self._listing.pin_rows()
            self.list.set_rows([*pins, *self._listing.chat_rows(archived, self._limit)])

    def _choose(self, row: Row) -> None:
        chats = self._chats
        match row.kind:
            case "pin":
                chats.new(self._pins.all[row.id])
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
                self.refresh()

    def _entries(self, row: Row | None) -> Entries:
        return self._entries_of(row.kind, row.id) if row else {}

    def _show_menu(self, row: Row, position: QPoint) -> None:
        if entries := self._entries(row):
            menu_of(self, entries).popup(position)

    def _act(self, *names: str) -> None:
        for name, act in self._entries(self.list.current_row).items():
            if name in names:
                act()
