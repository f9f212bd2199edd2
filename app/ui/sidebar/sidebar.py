"""Pins, folders, chats and their branches; or, while there is a query, what it finds."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from app.control.chat_list import ChatList
from app.control.filing import Filing
from app.ui.chat.editor import dropped_files
from app.ui.dialogs.simple import ask_name
from app.ui.rows import DELETE, RELEASE, RENAME, Row
from app.ui.sidebar.chat_rows import ChatRows
from app.ui.sidebar.device import DeviceNote
from app.ui.sidebar.hits import hit_rows, open_hit
from app.ui.sidebar.listing import Listing
from app.ui.sidebar.row_actions import RowActions
from app.ui.widgets import STRETCH, Entries, button, column, frame, having, icon_button, label, menu_of, row

_TYPING_PAUSE_MILLISECONDS = 250


class Sidebar(QFrame):
    found = Signal(str, str)  # a text, the id of the message that holds it
    settings_wanted = Signal()
    pin_wanted = Signal()
    file_dropped = Signal(object)  # a path

    def __init__(
        self,
        chats: ChatList,
        filing: Filing,
        actions: RowActions,
        listing: Listing,
        device: DeviceNote,
        entries_of: Callable[[str, Sequence[str]], Entries],
    ) -> None:
        """`entries_of` gives the menu for a kind of row and the ids of one or more."""
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(190)
        self.setAcceptDrops(True)
        self._chats = chats
        self._actions = actions
        self._filing = filing
        self._listing = listing
        self._entries_of = entries_of
        self._marked_id = ""  # of the open chat, when the selection last followed it
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MILLISECONDS)
        self.query = having(
            QLineEdit(placeholderText="Search", clearButtonEnabled=True), accessibleName="Search all chats"
        )
        self.list = ChatRows()
        self.archive = icon_button("archive", "Archived chats", self.refresh)
        self.archive.setCheckable(True)
        self.exchange = icon_button("exchange", "Import and export", self._show_exchange)
        back = button("Back", self.archive.click, "small")
        heading = row(label("Archive", "heading"), STRETCH, back, margins=(8, 2))
        self._archive_heading = frame("clear", heading)
        self.selection = button("", self._show_selection_menu)
        self._lay_out(device)
        self._connect()
        self._show_selection()
        self.refresh()

    def begin_search(self) -> None:
        self.query.setFocus()
        self.query.selectAll()

    def step_chat(self, by: int) -> None:
        ids = [row.id for row in self.list.rows if row.kind == "chat"]
        if (current := self._chats.current.chat.id) in ids:
            self._chats.open(ids[(ids.index(current) + by) % len(ids)])

    def refresh(self) -> None:
        query = self.query.text().strip()
        self._archive_heading.setVisible(self.archive.isChecked() and not query)
        if query:
            self.list.set_rows(hit_rows(self._chats, query, names_branches=not self._typing.isActive()))
        elif self.archive.isChecked():
            self.list.set_rows(self._listing.archive_rows())
        else:
            self.list.set_rows(self._listing.rows())
        if self._marked_id != self._chats.current.chat.id:
            self._marked_id = self._chats.current.chat.id
            self.list.select_only(self._marked_id)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        for path in dropped_files(event.mimeData()):
            self.file_dropped.emit(path)

    def _lay_out(self, device: DeviceNote) -> None:
        chats = self._chats
        top = row(
            button(" New chat", chats.new, "flat", "plus"),
            STRETCH,
            icon_button("eye-slash", "New temporary chat", lambda: chats.new(temporary=True), "Ctrl+Shift+N"),
            icon_button("push-pin", "New pin", self.pin_wanted.emit, "Ctrl+P"),
            icon_button("folder-plus", "New folder", self._name_new_folder),
            spacing=0,
        )
        bottom = row(
            button(" Settings", self.settings_wanted.emit, "flat", "gear"),
            STRETCH,
            self.exchange,
            self.archive,
            spacing=0,
        )
        middle = (self.query, self._archive_heading, self.list, self.selection, device)
        self.setLayout(column(top, *middle, bottom, margins=(8, 8)))

    def _connect(self) -> None:
        self._typing.timeout.connect(self.refresh)
        self.query.textChanged.connect(self._on_typing)
        self.query.returnPressed.connect(lambda: self._choose(self.list.rows[0]))
        self.list.chosen.connect(self._choose)
        self.list.toggled.connect(self._actions.toggle)
        self.list.menu_wanted.connect(self._show_menu)
        self.list.selected.connect(self._show_selection)
        self.list.dropped.connect(self._filing.move)
        _add_key(self.query, "Down", self.list.setFocus)
        _add_key(self.list, "F2", lambda: self._act(RENAME))
        _add_key(self.list, "Delete", lambda: self._act(DELETE, RELEASE))

    def _name_new_folder(self) -> None:
        ask_name(self, "New folder", "", self._filing.make)

    def _on_typing(self) -> None:
        self._typing.start()
        self.refresh()
        self.found.emit("", "")

    def _choose(self, row: Row) -> None:
        match row.kind:
            case "hit":
                message_id = open_hit(self, self._chats, row)
                self.found.emit(row.mark or self.query.text().split()[0], message_id)
            case "more":
                self._listing.show_more(row.id)
                self.refresh()
            case _:
                self._actions.choose(row)

    def _entries(self, row: Row | None) -> Entries:
        """A row that is one of several selected chats stands for them all."""
        if row is None:
            return {}
        selected = self.list.selected_ids
        return self._entries_of(row.kind, selected if row.kind == "chat" and row.id in selected else [row.id])

    def _act(self, *names: str) -> None:
        selected = self.list.selected_ids
        entries = self._entries_of("chat", selected) if selected[1:] else self._entries(self.list.current_row)
        for name, act in entries.items():
            if name in names:
                act()

    def _show_selection(self) -> None:
        count = len(self.list.selected_ids)
        self.selection.setText(f"{count:,} chats selected…")
        self.selection.setVisible(count > 1)

    def _show_menu(self, row: Row, position: QPoint) -> None:
        if entries := self._entries(row):
            menu_of(self, entries).popup(position)

    def _show_selection_menu(self) -> None:
        self._pop_up(self.selection, self._entries_of("chat", self.list.selected_ids))

    def _show_exchange(self) -> None:
        self._pop_up(self.exchange, self._entries_of("exchange", ()))

    def _pop_up(self, button: QWidget, entries: Entries) -> None:
        menu_of(self, entries).popup(button.mapToGlobal(QPoint()))


def _add_key(widget: QWidget, key: str, act: Callable[[], object]) -> None:
    """PySide ignores a context that is given to the constructor along with a slot."""
    QShortcut(QKeySequence(key), widget, act).setContext(Qt.ShortcutContext.WidgetShortcut)
