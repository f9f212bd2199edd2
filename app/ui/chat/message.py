"""One message in the transcript."""

from dataclasses import dataclass, replace

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QEnterEvent, QKeyEvent
from PySide6.QtWidgets import QLabel, QToolButton, QWidget

from app.control.workspace import Workspace
from app.store.outline import excerpt
from app.store.records import Message
from app.store.turns import turns_of
from app.ui.chat.actions import Actions, Switcher
from app.ui.chat.body import Body
from app.ui.chat.editor import Editor
from app.ui.theme import reading_font, set_icon
from app.ui.widgets import STRETCH, Meter, button, column, empty, frame, having, label, row
from app.ui.wording import ENDINGS, reply_details, reply_summary


@dataclass(frozen=True)
class Standing:
    """What a message's place in its chat adds to it."""

    sibling: int = 1
    siblings: int = 1
    is_last: bool = False
    is_unseen: bool = False
    is_read_only: bool = False


class MessageView(QWidget):
    def __init__(self, parent: QWidget, workspace: Workspace, message: Message, standing: Standing) -> None:
        super().__init__(parent)
        self._workspace, self.message, self._standing = workspace, message, standing
        self._font = reading_font(workspace.preferences.now.zoom_percent)
        self.body = Body(message, self._font)
        self.editor: Editor | None = None
        self.figures: QToolButton | None = None
        self._actions: Actions | None = None
        self._above, self._below, self._footer = column(), column(), row(spacing=2)
        self._progress: tuple[QLabel, Meter] | None = None
        footer = frame("clear", self._footer)
        footer.setFixedHeight(self.fontMetrics().height() + 12)
        holder = row(self.body, spacing=0)
        if message.role == "user":
            holder.setStretch(0, 100)
            holder.insertSpacing(0, 60)
            holder.insertStretch(0, 0)
        self.setLayout(column(self._above, holder, self._below, footer, spacing=3))
        self._build_notes()

    @property
    def is_in_use(self) -> bool:
        return self.editor is not None or self.body.text.textCursor().hasSelection()

    @property
    def _outcome(self) -> str:
        message = self.message
        ending = ENDINGS.get(message.stats.ending, "") if message.stats else ""
        return message.error or ("Interrupted" if message.state == "interrupted" else ending)

    def update_to(self, message: Message, standing: Standing) -> None:
        before, self.message = self.message, message
        self.body.show_message(message)
        was, self._standing = self._standing, standing
        if not self._outcome:  # only a reply's outcome is drawn differently when it is the last
            was = replace(was, is_last=standing.is_last)
        if (standing, message.state, message.stats) != (was, before.state, before.stats):
            self._build_notes()
        elif self._actions or standing.is_last:
            self.show_actions(standing.is_last or self.underMouse())
        self._show_progress()

    def show_actions(self, shown: bool) -> None:
        """They are made when first wanted, which most never are."""
        if self._standing.is_read_only or self.editor or self.message.state == "streaming":
            return
        if shown and self._actions is None:
            self._actions = Actions(self._workspace, lambda: self.message, self.edit)
            self._footer.insertWidget(
                1 if self.message.role == "user" else self._footer.count(), self._actions
            )
            self.setTabOrder(self.body.text, self._actions.findChildren(QToolButton)[0])
        if self._actions:
            self._actions.setVisible(shown or self._standing.is_last)

    def edit(self) -> None:
        if self.editor is None and self.message.state != "streaming":
            self.editor = Editor("Edit the message")
            self.editor.setFont(self._font)
            self.editor.set_text(self.message.content)
            self.editor.submitted.connect(self._save_edit)
            self._build_notes()
            self.editor.setFocus()

    def enterEvent(self, event: QEnterEvent) -> None:
        self.show_actions(True)

    def leaveEvent(self, event: QEvent) -> None:
        self.show_actions(False)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self.editor:
            event.accept()  # ahead of the window's own use of Escape
            if event.type() == QEvent.Type.KeyPress:
                self._end_edit()
            return True
        return super().event(event)

    def _save_edit(self) -> None:
        if self.editor and self._workspace.talk.edit(self.message, self.editor.text):
            self._end_edit()

    def _end_edit(self) -> None:
        self.editor = None
        self._build_notes()
        self.window().setFocus()

    def _build_notes(self) -> None:
        """Everything around the body."""
        message, standing = self.message, self._standing
        if self.editor:
            self.editor.setParent(self)  # out of what is about to be deleted
        for layout in (self._above, self._below, self._footer):
            empty(layout)
        self._actions, self._progress = None, None
        self.body.setVisible(self.editor is None)
        if self.editor:
            save = button(
                "Send as a new branch" if message.role == "user" else "Save as a new branch",
                self._save_edit,
                "primary",
            )
            buttons = row(STRETCH, button("Cancel", self._end_edit), save)
            self._below.addWidget(frame("clear", column(self.editor, buttons)))
            self.editor.show()
            return
        tags = ["System prompt"] * (message.role == "system") + ["From a pin"] * message.pinned
        if standing.is_unseen:
            tags.append("The model no longer sees this message")
        if tags:
            tag = label(" · ".join(tags), "warning" if standing.is_unseen else "muted")
            side = Qt.AlignmentFlag.AlignRight if message.role == "user" else Qt.AlignmentFlag.AlignLeft
            self._above.addWidget(tag, alignment=side)
        self._add_outcome()
        if message.role == "user":
            self._footer.addStretch(1)
        if standing.siblings > 1 and not standing.is_read_only:
            self._footer.addWidget(Switcher(self._workspace, message, standing.sibling, standing.siblings))
        self._add_figures()
        if message.role != "user":
            self._footer.addStretch(1)
        self.show_actions(standing.is_last or self.underMouse())

    def _add_outcome(self) -> None:
        message, talk = self.message, self._workspace.talk
        if message.state == "streaming":
            self._show_progress()
            return
        if not (text := self._outcome):
            return
        line = row(label(text, "problem" if message.error else "muted", wrap=bool(message.error)), spacing=10)
        if self._standing.is_last and not self._standing.is_read_only:
            line.addWidget(
                button("Try again" if message.error else "Continue", lambda: talk.resume(self.message))
            )
        line.addStretch(0 if message.error else 1)
        self._below.addWidget(frame("clear", line))

    def _add_figures(self) -> None:
        if (stats := self.message.stats) is None or self.message.state == "streaming":
            return
        figures = self.figures = having(
            QToolButton(), objectName="muted", text=reply_summary(stats), checkable=True
        )
        figures.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        figures.setToolTip("Details")
        if stats.miss:
            figures.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            set_icon(figures, "info", "warm")
        details = label("", "muted", wrap=True)
        details.hide()

        def show_details(shown: bool) -> None:
            conversation = self._workspace.chats.current
            turns = turns_of(conversation.path(self.message.id))
            missed = conversation.messages[turns[min(stats.miss_turn, len(turns) - 1)].id]
            details.setText(reply_details(stats, excerpt(missed)))
            details.setVisible(shown)

        figures.toggled.connect(show_details)
        self._below.addWidget(details)
        self._footer.addWidget(figures)

    def _show_progress(self) -> None:
        """Most replies begin at once, and never need these widgets."""
        stream, loading = self._workspace.replies.streams.get(self.message.id), self._workspace.models.loading
        progress = stream.progress if stream else None
        is_waiting = stream is not None and not (self.message.content or self.message.reasoning)
        text = (
            progress.label
            if progress
            else "Waiting for the model"
            if is_waiting and (loading or len(self._workspace.replies.streams) > 1)
            else ""
        )
        if text and self._progress is None:
            self._progress = label("", "muted"), Meter("Reading the conversation")
            for widget in self._progress:
                self._below.addWidget(widget)
        if self._progress:
            words, meter = self._progress
            words.setText(text)
            words.setVisible(bool(text))
            meter.setVisible(progress is not None)
            meter.fill(progress.fraction if progress else 0)
