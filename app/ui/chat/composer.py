"""Where the next message is written, with what it will cost."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFrame

from app.control.workspace import Workspace
from app.ui.chat.chips import Chips, choose_files
from app.ui.chat.editor import Editor, dropped_files
from app.ui.thinking import ThinkingChoice
from app.ui.widgets import STRETCH, ElidedLabel, Meter, button, column, icon_button, literal, row
from app.ui.wording import duration

LONG_PASTE = 20_000  # characters; more becomes an attachment
_NOTICEABLE_SECONDS, _NOTICEABLE_TOKENS = 0.5, 200


class _DraftEditor(Editor):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Message")
        self._workspace = workspace
        self.setObjectName("bare")

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasUrls() or source.hasText() or source.hasImage()

    def insertFromMimeData(self, source: QMimeData) -> None:
        drafts = self._workspace.drafts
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
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("composer")
        self._workspace, drafts = workspace, workspace.drafts
        self.editor = _DraftEditor(workspace)
        self.chips = Chips(drafts.set_attachments, drafts.read_again)
        self._fill = Meter("Context used")
        self._fill.setFixedWidth(44)
        self.cost = ElidedLabel(style="muted")
        self.send = button("Send", self._send_or_stop, "primary")
        attach = icon_button("paperclip", "Attach files", self.choose_files, "Ctrl+Shift+A")
        self.thinking = ThinkingChoice()
        self.thinking.chosen.connect(self._set_thinking)
        tools = row(attach, self._fill, self.cost, STRETCH, self.thinking, self.send, spacing=8)
        self.setLayout(column(self.chips, self.editor, tools, spacing=4, margins=(10, 8)))
        self.setFocusProxy(self.editor)
        self.editor.submitted.connect(workspace.message_actions.send)
        self.editor.textChanged.connect(lambda: drafts.set_text(self.editor.text))
        drafts.replaced.connect(lambda: self.editor.set_text(drafts.now.text))
        for signal in (drafts.changed, workspace.chats.list_changed, workspace.models.changed):
            signal.connect(self._refresh)
        for signal in (workspace.chats.list_changed, workspace.models.changed):
            signal.connect(self._show_thinking)
        self._show_thinking()
        self.editor.set_text(drafts.now.text)
        self._refresh()

    def choose_files(self) -> None:
        if paths := choose_files(self):
            self._workspace.drafts.attach([Path(path) for path in paths])

    def _send_or_stop(self) -> None:
        message_actions = self._workspace.message_actions
        (message_actions.stop if message_actions.is_busy else message_actions.send)()

    def _set_thinking(self) -> None:
        chats = self._workspace.chats
        chats.change(chats.current.chat.id, thinking=self.thinking.thinking, effort=self.thinking.effort)
        self.editor.setFocus()

    def _show_thinking(self) -> None:
        chat = self._workspace.chats.current.chat
        info = self._workspace.models.info
        self.thinking.show_choice(chat.thinking, chat.effort, info)
        self.thinking.setVisible(info is not None and (info.can_turn_off_thinking or bool(info.efforts)))

    def _refresh(self) -> None:
        workspace = self._workspace
        drafts, info, busy = workspace.drafts, workspace.models.info, workspace.message_actions.is_busy
        files, cost = drafts.now.attachments, drafts.cost if info and not info.is_remote else None
        self.chips.show_files(
            files, cost.draft_tokens[:-1] if cost and len(cost.draft_tokens) == len(files) + 1 else ()
        )
        host = workspace.models.remote_host
        self.send.setText("Stop" if busy else "Send" + literal(f" to {host}") * bool(host))
        self.send.setEnabled(
            busy or bool(drafts.now and workspace.models.can_reply and not drafts.files_pending)
        )
        temporary = workspace.chats.current.store.temporary
        self.editor.setPlaceholderText("Temporary message, never saved" if temporary else "Message")
        self._fill.setVisible(cost is not None)
        if cost and info:
            self._fill.fill(cost.tokens, info.context_tokens)
        self.cost.setText("Reading the files…" if drafts.files_pending else self._cost_text())

    def _cost_text(self) -> str:
        cost, models = self._workspace.drafts.cost, self._workspace.models
        if models.remote_host:
            return "This chat leaves your computer when you send"
        if cost is None or models.info is None:
            return ""
        parts = [f"{cost.tokens:,} of {models.info.context_tokens:,} tokens"]
        rate = models.status.totals.read_rate
        if not cost.fits:
            parts.append("too long to send")
        elif self._workspace.message_actions.is_busy:
            pass
        elif rate and cost.unread_tokens / rate >= _NOTICEABLE_SECONDS:
            parts.append(f"{cost.unread_tokens:,} to read, about {duration(cost.unread_tokens / rate)}")
        elif not rate and cost.unread_tokens >= _NOTICEABLE_TOKENS:
            parts.append(f"{cost.unread_tokens:,} to read")
        if cost.fits and cost.leaves_out:
            parts.append("oldest turns left out")
        return " · ".join(parts)
