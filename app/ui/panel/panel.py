"""The branch map over the cache's figures, contents and events."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QSplitter, QTabWidget

from app.control.chat_list import ChatList
from app.control.models import Models
from app.store.message_titles import titles_by_message
from app.ui.panel.branch_map import BranchMap
from app.ui.panel.events import Events
from app.ui.panel.figures import Figures
from app.ui.rows import Row, RowList
from app.ui.widgets import STRETCH, column, frame, having, icon_button, label, row
from cache.report import EntryInfo, Place, size_text


class Panel(QFrame):
    comparison_wanted = Signal()

    def __init__(self, chats: ChatList, models: Models, branch_map: BranchMap, figures: Figures) -> None:
        super().__init__()
        self.setObjectName("side")
        self.setMinimumWidth(236)
        self._chats = chats
        self._models = models
        self.map = branch_map
        self.figures = figures
        self.held = RowList("What the cache holds")
        self.events = Events()
        self._compare = icon_button("columns", "Compare branches", self.comparison_wanted.emit)
        self.tabs = having(QTabWidget(documentMode=True), accessibleName="Cache")
        self.tabs.tabBar().setDrawBase(False)
        self.tabs.addTab(self.figures, "Cache")
        self.tabs.addTab(self.held, "Held")
        self.tabs.addTab(self.events, "Events")
        title = row(label("Branches", "heading"), STRETCH, self._compare, margins=(8, 1))
        halves = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        halves.addWidget(frame("side", column(title, self.map, margins=(6, 8))))
        halves.addWidget(frame("side", column(self.tabs, margins=(6, 2))))
        halves.setSizes([270, 520])
        self.setLayout(column(halves))
        self.tabs.currentChanged.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        self.map.refresh(self._models.status)
        self._compare.setEnabled(self.map.branch_count > 1)
        page = self.tabs.currentWidget()
        if page is self.figures:
            self.figures.refresh()
        elif page is self.held:
            self._list_held()
        else:
            self.events.show_notes(self._models.status.cache.notes)

    def _list_held(self) -> None:
        cache = self._models.status.cache
        # The cache's files hold no titles, so it does not know those from an earlier run.
        titles = titles_by_message(self._chats.saved.db, [held.id for held in cache.held])
        rows = [self._row_of(held, titles.get(held.id) or held.title) for held in reversed(cache.held)]
        if cache.unlisted:
            rows.append(Row("heading", f"And {cache.unlisted:,} older"))
        self.held.set_rows(rows or [Row("heading", "The cache is empty")])

    def _row_of(self, held: EntryInfo, title: str) -> Row:
        """A parked chat can still be in the model's memory as well."""
        is_live = held.usable and held.id in self._models.status.live_ids
        detail = f"{held.tokens:,} tokens, {size_text(held.bytes)} {held.place}"
        if is_live:
            detail += ", live"
        elif not held.usable:
            detail += ", other model"
        return Row(
            "held",
            title,
            held.id,
            detail,
            icon="push-pin" if held.pinned else "",
            place=Place.LIVE if is_live else held.place,
            is_dim=not held.usable,
        )
