"""The open chat, redrawn a frame at a time while its replies grow."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QFont, QGuiApplication
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.control.chat_list import ChatList
from app.control.reply_streams import ReplyStreams
from app.exchange.exporting import markdown_of
from app.store.records import Message
from app.store.values import Role
from app.ui.chat.banners import Banners
from app.ui.chat.composer import Composer
from app.ui.chat.editor import dropped_files
from app.ui.chat.find_bar import FindBar
from app.ui.chat.header import Header
from app.ui.chat.navigator import Navigator
from app.ui.chat.transcript import Transcript
from app.ui.chat.welcome import Welcome
from app.ui.widgets import column, frame, row

_FRAME_MILLISECONDS = 33


class ChatPane(QWidget):
    files_dropped = Signal(object)  # a list of paths

    def __init__(
        self,
        chats: ChatList,
        replies: ReplyStreams,
        header: Header,
        transcript: Transcript,
        welcome: Welcome,
        banners: Banners,
        composer: Composer,
    ) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._chats = chats
        self.header = header
        self.transcript = transcript
        self.find_bar = FindBar(chats, transcript)
        self.navigator = Navigator(transcript)
        self.welcome = welcome
        self.banners = banners
        self.composer = composer
        self._pages = QStackedWidget()
        for page in (welcome, transcript):
            self._pages.addWidget(page)
        self._bottom = frame("clear", column(banners, composer))
        bottom = row(self._bottom, margins=(14, 12))
        layout = column(header, self.find_bar, self._pages, bottom, spacing=0)
        layout.setStretchFactor(self._pages, 1)
        self.setLayout(layout)
        self.setFocusProxy(composer)
        self._frame = QTimer(self, singleShot=True, interval=_FRAME_MILLISECONDS)
        self._frame.timeout.connect(self._draw_growth)
        self._grown_ids: set[str] = set()  # since the last frame
        composer.editor.went_up.connect(self.edit_last_question)
        transcript.commands.quoted.connect(composer.editor.add_quotation)
        chats.leaving.connect(self.keep_position)
        chats.opened.connect(self._on_opened)
        chats.path_changed.connect(self._show_path)
        replies.grew.connect(self._on_growth)
        replies.ended.connect(self._on_ended)
        self.restyle(transcript.reading_font)
        self._return_to_position()
        self._show_path("")

    def restyle(self, font: QFont) -> None:
        self.transcript.restyle(font)
        self.composer.editor.setFont(font)
        self._bottom.setMaximumWidth(self.transcript.column_width + 24)

    def last(self, role: Role) -> Message | None:
        return next((message for message in reversed(self.transcript.path) if message.role == role), None)

    def edit_last_question(self) -> None:
        question = self.last("user")
        if question and (view := self.transcript.reveal(question.id)):
            view.edit()

    def copy_all(self) -> None:
        QGuiApplication.clipboard().setText("".join(markdown_of(self._chats.current, is_whole=False)))

    def keep_position(self) -> None:
        conversation = self._chats.current
        id, offset = self.transcript.position
        if (id, offset) != (conversation.chat.scroll_id, conversation.chat.scroll_offset):
            conversation.change_chat(scroll_id=id, scroll_offset=offset)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.files_dropped.emit(dropped_files(event.mimeData()))

    def _on_opened(self) -> None:
        self.transcript.show_path([])
        self.find_bar.dismiss()
        self._return_to_position()

    def _return_to_position(self) -> None:
        chat = self._chats.current.chat
        self.transcript.return_to(chat.scroll_id, chat.scroll_offset)

    def _show_path(self, focus_id: str) -> None:
        path = self._chats.current.on_view
        self.transcript.show_path(path, focus_id)
        self._pages.setCurrentWidget(self.transcript if path else self.welcome)

    def _on_ended(self, conversation: object) -> None:
        if conversation is self._chats.current:
            self._show_path("")

    def _on_growth(self, message_id: str) -> None:
        """The first token is drawn at once, and later ones a frame at a time."""
        if message_id in self._chats.current.messages:
            self._grown_ids.add(message_id)
            if not self._frame.isActive():
                self._draw_growth()

    def _draw_growth(self) -> None:
        if not self._grown_ids:
            return
        messages = self._chats.current.messages
        for id in self._grown_ids & messages.keys():
            self.transcript.show_growth(messages[id])
        self._grown_ids.clear()
        self._frame.start()
