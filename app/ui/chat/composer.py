"""Where the next message is written."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFrame

from app.control.drafts import Drafts
from app.control.message_actions import MessageActions
from app.control.models import Models
from app.passages.sizes import whole_tokens
from app.ui.chat.chips import Chips, choose_files
from app.ui.chat.cost import CostNote
from app.ui.chat.editor import Editor, dropped_files
from app.ui.chat.reply_count import ReplyCount
from app.ui.dialogs.folder_files import FolderDialog, choose_folder
from app.ui.thinking import ChatThinking
from app.ui.widgets import STRETCH, button, column, icon_button, literal, row

LONG_PASTE = 20_000  # characters; more becomes an attachment


class _DraftEditor(Editor):
    def __init__(self, drafts: Drafts) -> None:
        super().__init__("Message")
        self._drafts = drafts
        self.setObjectName("bare")

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasUrls() or source.hasText() or source.hasImage()

    def insertFromMimeData(self, source: QMimeData) -> None:
        drafts = self._drafts
        if files := dropped_files(source):
            drafts.attach(files)
        elif len(source.text()) > LONG_PASTE:
            drafts.attach_text(source.text())
        elif source.hasImage() and not source.hasText():
            png = QBuffer()
            QImage(source.imageData()).save(png, "PNG")  # type: ignore[call-overload]
            drafts.attach_image(bytes(png.data().data()))
        else:
            super().insertFromMimeData(source)


class Composer(QFrame):
    def __init__(
        self, drafts: Drafts, actions: MessageActions, models: Models, cost: CostNote, thinking: ChatThinking
    ) -> None:
        super().__init__()
        self.setObjectName("composer")
        self._drafts = drafts
        self._actions = actions
        self._models = models
        self.editor = _DraftEditor(drafts)
        self.chips = Chips(drafts.set_attachments, drafts.read_again)
        self.cost = cost
        self.thinking = thinking
        self.count = ReplyCount(actions.asking)
        self.send = button("Send", self._send_or_stop, "primary")
        attach = icon_button("paperclip", "Attach files", self.choose_files, "Ctrl+Shift+A")
        folder = icon_button("folder", "Attach a folder", lambda: drafts.attach(choose_folder(self)))
        tools = row(row(attach, folder, spacing=0), cost, STRETCH, thinking, self.count, self.send, spacing=8)
        self.setLayout(column(self.chips, self.editor, tools, spacing=4, margins=(10, 8)))
        self.setFocusProxy(self.editor)
        self.editor.submitted.connect(actions.send)
        self.editor.textChanged.connect(lambda: drafts.set_text(self.editor.text))
        drafts.replaced.connect(lambda: self.editor.set_text(drafts.now.text))
        drafts.folder_given.connect(self._choose_from_folder)
        drafts.changed.connect(self.refresh)
        drafts.lookup.indexing.progressed.connect(self.refresh)
        models.changed.connect(self.refresh)
        thinking.chosen.connect(self.editor.setFocus)
        thinking.refresh()
        self.editor.set_text(drafts.now.text)
        self.refresh()

    def choose_files(self) -> None:
        if paths := choose_files(self):
            self._drafts.attach([Path(path) for path in paths])

    def refresh(self) -> None:
        is_busy = self._actions.asking.is_busy
        self.cost.refresh(is_busy)
        files = self._drafts.now.attachments
        estimate = self.cost.estimate
        self.chips.show_files(files, whole_tokens(files, estimate.draft_tokens) if estimate else ())
        host = self._models.remote_host
        send = literal(f"Send to {host}") if host else "Send"
        self.send.setText("Stop" if is_busy else send)
        can_send = bool(self._drafts.now) and self._actions.asking.can_ask and not self._drafts.files_pending
        self.send.setEnabled(is_busy or can_send)
        temporary = self._actions.conversation.store.temporary
        at_rest = "Temporary message, never saved" if temporary else "Message"
        placeholder = "Message, sent when the reply ends" if is_busy else at_rest
        if placeholder != self.editor.placeholderText():
            self.editor.setPlaceholderText(placeholder)
            self.editor.viewport().update()  # Qt does not draw a new placeholder by itself

    def _choose_from_folder(self, path: Path) -> None:
        context_tokens = self._models.info.context_tokens if self._models.info else 0
        FolderDialog(self, path, self._drafts.now.attachments, context_tokens, self._drafts.read).open()

    def _send_or_stop(self) -> None:
        if self._actions.asking.is_busy:
            self._actions.stop()
        else:
            self._actions.send()
