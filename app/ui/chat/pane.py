"""The open chat, kept in step with the workspace."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from app.control.workspace import Workspace
from app.store.records import Message
from app.ui.chat.banners import Banners
from app.ui.chat.composer import Composer
from app.ui.chat.editor import dropped_files
from app.ui.chat.find_bar import FindBar
from app.ui.chat.header import Header
from app.ui.chat.transcript import Transcript
from app.ui.chat.welcome import Welcome
from app.ui.theme import reading_font
from app.ui.widgets import column, frame, row
from engine.messages import Role

_FRAME_MILLISECONDS = 33


class ChatPane(QWidget):
    def __init__(self, workspace: Workspace, toggle_panel: Callable[[], None]) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._workspace, chats = workspace, workspace.chats
        self.header, self.transcript = Header(workspace, toggle_panel), Transcript(workspace)
        self.find_bar, self.welcome = FindBar(self.transcript), Welcome(workspace)
        self.banners, self.composer = Banners(workspace), Composer(workspace)
        self._pages = QStackedWidget()
        for page in (self.welcome, self.transcript):
            self._pages.addWidget(page)
        self._bottom = frame("clear", column(self.banners, self.composer))
        bottom = row(self._bottom, margins=(14, 12))
        layout = column(self.header, self.find_bar, self._pages, bottom, spacing=0)
        layout.setStretchFactor(self._pages, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.composer)
        self._frame = QTimer(self, singleShot=True, interval=_FRAME_MILLISECONDS)
        self._frame.timeout.connect(self._draw_growth)
        self._grown = False
        chats.opened.connect(self._on_opened)
        chats.path_changed.connect(self._show_path)
        workspace.replies.grew.connect(self._on_growth)
        workspace.replies.ended.connect(self._on_ended)
        self.restyle()
        self._show_path("")

    def restyle(self) -> None:
        self.transcript.restyle()
        self.composer.editor.setFont(reading_font(self._workspace.preferences.now.zoom_percent))
        self._bottom.setMaximumWidth(self.transcript.column_width + 24)

    def last(self, role: Role) -> Message | None:
        return next((message for message in reversed(self.transcript.path) if message.role == role), None)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        files = dropped_files(event.mimeData())
        if len(files) == 1 and files[0].suffix.lower() == ".gguf":
            self._workspace.models.library_wanted.emit(str(files[0]))
        elif len(files) == 1 and (files[0].suffix.lower() == ".zip" or files[0].name == "conversations.json"):
            self._workspace.exchange.import_from(files[0])
        else:
            self._workspace.drafts.attach(files)

    def _on_opened(self) -> None:
        self.transcript.show_path([])
        self.find_bar.dismiss()

    def _show_path(self, focus_id: str) -> None:
        path = self._workspace.chats.current.on_view
        self.transcript.show_path(path, focus_id)
        self._pages.setCurrentWidget(self.transcript if path else self.welcome)

    def _on_ended(self, conversation: object) -> None:
        if conversation is self._workspace.chats.current:
            self._show_path("")

    def _on_growth(self) -> None:
        """The first token is drawn at once, and later ones a frame at a time."""
        self._grown = True
        if not self._frame.isActive():
            self._draw_growth()

    def _draw_growth(self) -> None:
        conversation = self._workspace.chats.current
        if self._grown and conversation.chat.tip_id:
            self._grown = False
            self.transcript.show_growth(conversation.messages[conversation.chat.tip_id])
            self._frame.start()
