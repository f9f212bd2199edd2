"""A path of messages."""

from PySide6.QtCore import QPoint
from PySide6.QtGui import QFontInfo
from PySide6.QtWidgets import QApplication, QWidget

from app.control.workspace import Workspace
from app.store.for_engine import unseen_ids
from app.store.records import Message
from app.ui.chat.message import MessageView, Standing
from app.ui.chat.scroller import Scroller
from app.ui.theme import reading_font

_LINE_EMS = 50


class Transcript(Scroller[MessageView]):
    def __init__(self, workspace: Workspace, read_only: bool = False) -> None:
        super().__init__(self._make_view_of, lambda view: view.is_in_use)
        self.setAccessibleName("Transcript")
        self._workspace, self._read_only = workspace, read_only
        self.path: list[Message] = []
        self._unseen: set[str] = set()
        self._query = ""
        self.restyle()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus)

    def show_path(self, path: list[Message], focus_id: str = "") -> None:
        """The message in focus is brought into view: where its sibling was, if that was on screen."""
        tops = {
            view.message.parent_id: view.y() for view in self.views.values() if self._starts_on_screen(view)
        }
        if path and path[-1].state == "streaming" and path[-1].id not in self.keys:
            self.follows_end = True
        self.path, self._unseen = path, unseen_ids(path)
        estimates = [60 + min(len(message.content), 50_000) // 4 for message in path]
        self.set_items([message.id for message in path], estimates)
        for id, view in self.views.items():
            index = self.keys.index(id)
            view.update_to(path[index], self._standing(index))
        if focus_id in self.keys:
            self.reveal(focus_id, tops.get(path[self.keys.index(focus_id)].parent_id))
        self.arrange()

    def show_growth(self, message: Message) -> None:
        if self.path and self.path[-1].id == message.id:
            self.path[-1] = message
            if view := self.views.get(message.id):
                view.update_to(message, self._standing(len(self.path) - 1))

    def restyle(self) -> None:
        self.column_width = (
            _LINE_EMS * QFontInfo(reading_font(self._workspace.preferences.now.zoom_percent)).pixelSize()
        )
        self.discard_views()
        self.arrange()

    def reveal(self, id: str, top: int | None = None) -> MessageView | None:
        """Bring a message into view, with its top at `top` if that is given."""
        if id not in self.keys:
            return None
        view = self.views.get(id)
        if top is not None or view is None or not self._starts_on_screen(view):
            self.place(self.keys.index(id), -(self.viewport().height() // 5 if top is None else top))
        return self.views.get(id)

    def mark(self, query: str, id: str = "", occurrence: int = 0) -> None:
        """Highlight a text in every message, and go to one occurrence of it."""
        self._query = query
        for view in self.views.values():
            view.body.text.mark(query, None)
        if (found := self.reveal(id)) and (point := found.body.text.mark(query, occurrence)) is not None:
            self.arrange()
            offset = found.body.text.mapTo(found, QPoint()).y() + point.y()
            if not 0 < found.y() + offset < self.viewport().height():
                self.reveal(id, self.viewport().height() // 3 - offset)

    def _starts_on_screen(self, view: MessageView) -> bool:
        return 0 <= view.y() < self.viewport().height() - 40

    def _standing(self, index: int) -> Standing:
        message = self.path[index]
        siblings = [sibling.id for sibling in self._workspace.chats.current.children(message.parent_id)]
        number, is_last = siblings.index(message.id) + 1, index == len(self.path) - 1
        return Standing(number, len(siblings), is_last, message.id in self._unseen, self._read_only)

    def _make_view_of(self, index: int) -> MessageView:
        view = MessageView(self.viewport(), self._workspace, self.path[index], self._standing(index))
        if self._query:
            view.body.text.mark(self._query, None)
        return view

    def _on_focus(self, _: QWidget | None, focused: QWidget | None) -> None:
        for view in self.views.values():
            view.show_actions(view.underMouse() or (focused is not None and view.isAncestorOf(focused)))
