"""A path of messages. If it ends in one of several alternatives, they all stand in its last place."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontInfo, QResizeEvent
from PySide6.QtWidgets import QApplication, QWidget

from app.control.edits import Edits
from app.control.message_actions import MessageActions
from app.control.summaries import Summaries
from app.store.records import Message
from app.store.shortening import has_summary, replaced_messages, summarized_reply
from app.ui.chat.board import Board
from app.ui.chat.commands import MessageCommands
from app.ui.chat.divider import dividers_of
from app.ui.chat.message import MessageView, Standing
from app.ui.chat.scroller import Scroller
from app.ui.chat.summary_card import SummaryCard

_LINE_EMS = 50
_SUMMARY_KEY = "summary after {}"

View = MessageView | Board | SummaryCard


class Transcript(Scroller[View]):
    def __init__(
        self,
        actions: MessageActions,
        edits: Edits,
        summaries: Summaries,
        commands: MessageCommands,
        font: QFont,
    ) -> None:
        super().__init__(self._make_view_of, lambda view: view.is_in_use)
        self.setAccessibleName("Transcript")
        self._actions = actions
        self._edits = edits
        self._summaries = summaries
        self.commands = commands
        self.path: list[Message] = []
        self._positions: list[int] = []  # for each item, of its message in the path
        self._alternatives: dict[str, Message] = {}  # by id, in their order
        self._dividers: dict[str, str] = {}
        self._names_models = False
        self._query = ""
        self._returning_to: tuple[str, int] | None = None
        self.restyle(font)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus)

    @property
    def messages(self) -> list[Message]:
        """All that are on view, in the order in which they are read."""
        return [*self.path[:-1], *self._alternatives.values()] if self._alternatives else self.path

    @property
    def board(self) -> Board | None:
        """The alternatives' widget, while it is near the viewport."""
        return next((view for view in self.views.values() if isinstance(view, Board)), None)

    @property
    def focused(self) -> MessageView | None:
        """The message that has the keyboard's focus."""
        widget = self.window().focusWidget()
        return next((view for view in self._message_views() if widget and view.isAncestorOf(widget)), None)

    def show_path(self, path: list[Message], focus_id: str = "") -> None:
        """The message in focus is brought into view: where its sibling was, if that was on screen."""
        views = [view for view in self.views.values() if not isinstance(view, SummaryCard)]
        tops = {view.parent_id: view.y() for view in views if self._starts_on_screen(view)}
        is_new = bool(path) and path[-1].id not in self.keys and path[-1].id not in self._alternatives
        if is_new and path[-1].state == "streaming":
            self.follows_end = True
        self.path = path
        self._dividers = dividers_of(path)
        if replaced := replaced_messages(path):
            self._dividers[replaced[-1].id] = "A summary further down stands in for the messages above"
        self._names_models = len(self._actions.conversation.model_names) > 1
        alternatives = self._actions.asking.alternatives if path else []
        self._alternatives = {reply.id: reply for reply in alternatives}
        self._list_items()
        for key, view in self.views.items():
            self._update(view, self._positions[self.keys.index(key)])
        if (key := self._key_of(focus_id)) in self.keys:
            self.reveal(focus_id, tops.get(path[self._positions[self.keys.index(key)]].parent_id))
        self.arrange()

    def show_growth(self, message: Message) -> None:
        if message.id in self._alternatives:
            self._alternatives[message.id] = message
            if board := self.board:
                board.show_reply(message)
            return
        for index in reversed(range(len(self.path))):  # it is the last, unless messages wait behind it
            if self.path[index].id == message.id:
                self.path[index] = message
                if view := self.views.get(message.id):
                    self._update(view, index)
                return

    def restyle(self, font: QFont) -> None:
        self.reading_font = font
        self.column_width = _LINE_EMS * QFontInfo(font).pixelSize()
        self.discard_views()
        self.arrange()

    def reveal(self, id: str, top: int | None = None) -> MessageView | None:
        """Bring a message into view, with its top at `top` if that is given."""
        key = self._key_of(id)
        if key not in self.keys:
            return None
        view = self.views.get(key)
        if top is not None or view is None or not self._starts_on_screen(view):
            self.place(self.keys.index(key), -(self.viewport().height() // 5 if top is None else top))
        view = self.views.get(key)
        if not isinstance(view, Board):
            return view if isinstance(view, MessageView) else None
        card = view.cards[id]
        self.bring_into_sight(key, card.y() + card.height() // 2)
        return card.message_view

    def mark(self, query: str, id: str = "", occurrence: int = 0) -> None:
        """Highlight a text in every message, and go to one occurrence of it."""
        self._query = query
        for view in self._message_views():
            view.body.text.mark(query, None)
        found = self.reveal(id)
        y = found.mark_occurrence(query, occurrence) if found else None
        if y is not None:
            self._show_line(id, y)
        else:
            self._mark_in_summary(query, id)

    def return_to(self, key: str, offset: int) -> None:
        """Go back to a `position`, once the transcript has its messages and its size."""
        self._returning_to = key, offset

    def arrange(self) -> None:
        if self._returning_to and self.keys and self.isVisible():
            key, offset = self._returning_to
            self._returning_to = None
            if key in self.keys:
                self.place(self.keys.index(key), 0)
                if isinstance(view := self.views.get(key), MessageView):
                    view.write_all()  # or the offset might lie beyond its end
                self.place(self.keys.index(key), offset)
        super().arrange()

    def width_of(self, view: View) -> int:
        if isinstance(view, Board):
            return min(view.widest, self.room)
        return super().width_of(view)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if board := self.board:
            board.visible_height = self.viewport().height()
        super().resizeEvent(event)

    def _list_items(self) -> None:
        """A summary is an item of its own, after its reply."""
        keys = []
        estimates = []
        self._positions = []
        for position, message in enumerate(self.path):
            keys.append(self._key_of(message.id))
            estimates.append(60 + min(len(message.content), 50_000) // 4)
            self._positions.append(position)
            if has_summary(message):
                keys.append(_SUMMARY_KEY.format(message.id))
                estimates.append(80)
                self._positions.append(position)
        self.set_items(keys, estimates)

    def _mark_in_summary(self, query: str, reply_id: str) -> None:
        """A search finds a summary's words under its reply."""
        key = _SUMMARY_KEY.format(reply_id)
        if key in self.keys:
            self.bring_into_sight(key, 0)
            if isinstance(card := self.views.get(key), SummaryCard):
                card.unfold_at(query)

    def _show_from_top(self, key: str) -> None:
        self.arrange()
        self.show_whole(key)

    def _show_editor(self) -> None:
        if view := self.focused:
            self.show_whole(view.message.id)

    def _show_line(self, id: str, y: int) -> None:
        if (board := self.board) and id in board.cards:
            y = board.cards[id].show_line(y)
        self.bring_into_sight(self._key_of(id), y)

    def _key_of(self, message_id: str) -> str:
        """The alternatives share one item."""
        if reply := self._alternatives.get(message_id):
            return f"alternatives after {reply.parent_id}"
        return message_id

    def _message_views(self) -> list[MessageView]:
        views = [view for view in self.views.values() if isinstance(view, MessageView)]
        if board := self.board:
            views += [card.message_view for card in board.cards.values()]
        return views

    def _starts_on_screen(self, view: QWidget) -> bool:
        return 0 <= view.y() < self.viewport().height() - 40

    def _standing(self, index: int) -> Standing:
        message = self.path[index]
        siblings = [sibling.id for sibling in self._actions.conversation.children(message.parent_id)]
        return Standing(
            sibling=siblings.index(message.id) + 1,
            siblings=len(siblings),
            is_last=index == len(self.path) - 1,
            divider=self._dividers.get(message.id, ""),
            names_model=self._names_models,
        )

    def _update(self, view: View, index: int) -> None:
        if isinstance(view, Board):
            view.show_replies(list(self._alternatives.values()), self.path[-1].id)
        elif isinstance(view, SummaryCard):
            reply = self.path[index]
            assert reply.summary is not None
            is_in_use = reply is summarized_reply(self.path)
            view.show_summary(reply.summary, len(replaced_messages(self.path)) if is_in_use else 0)
        else:
            view.update_to(self.path[index], self._standing(index))

    def _make_view_of(self, item: int) -> View:
        index = self._positions[item]
        message = self.path[index]
        if self.keys[item] != self._key_of(message.id):
            card = SummaryCard(self.viewport(), self._summaries, message.id, self.reading_font)
            card.toggled.connect(partial(self._show_from_top, self.keys[item]))
            self._update(card, index)
            return card
        if message.id not in self._alternatives:
            return self._make_message_view(self.viewport(), message, self._standing(index))
        board = Board(self.viewport(), self._actions, self._make_message_view, self.reading_font)
        self._update(board, index)
        return board

    def _make_message_view(self, parent: QWidget, message: Message, standing: Standing) -> MessageView:
        view = MessageView(
            parent, self._actions, self._edits, self.commands, message, standing, self.reading_font
        )
        view.line_wanted.connect(partial(self._show_line, message.id))
        view.editor_resized.connect(self._show_editor, Qt.ConnectionType.QueuedConnection)
        if self._query:
            view.body.text.mark(self._query, None)
        return view

    def _on_focus(self, _: QWidget | None, focused: QWidget | None) -> None:
        for view in self._message_views():
            view.show_actions(view.underMouse() or (focused is not None and view.isAncestorOf(focused)))
