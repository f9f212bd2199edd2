"""One message in the transcript."""

from dataclasses import dataclass, replace
from itertools import pairwise

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QEnterEvent, QKeyEvent
from PySide6.QtWidgets import QToolButton, QWidget

from app.control.workspace import Workspace
from app.store.records import Message
from app.ui.chat.actions import Actions, Switcher
from app.ui.chat.banners import unsent_strip
from app.ui.chat.body import Body
from app.ui.chat.editor import Editor
from app.ui.chat.notes import FiguresButton, ProgressNote, outcome_note, outcome_of, wait_of
from app.ui.theme import reading_font
from app.ui.widgets import STRETCH, button, column, empty, frame, label, row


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
        self.figures: FiguresButton | None = None
        self._actions: Actions | None = None
        self._above, self._below, self._footer = column(), column(), row(spacing=2)
        self._progress: ProgressNote | None = None
        self._footer_frame = frame("clear", self._footer)
        self._footer_frame.setFixedHeight(self.fontMetrics().height() + 12)
        holder = row(self.body, spacing=0)
        if message.role == "user":
            holder.setStretch(0, 100)
            holder.insertSpacing(0, 60)
            holder.insertStretch(0, 0)
        self.setLayout(column(self._above, holder, self._below, self._footer_frame, spacing=3))
        self._unedited = ""  # the message as an editor gives it back, which changes its line endings
        if self._unsent_edit is not None:
            self._make_editor()
        self._build_notes()

    @property
    def is_in_use(self) -> bool:
        return self.editor is not None or self.body.text.textCursor().hasSelection()

    @property
    def _unsent_edit(self) -> str | None:
        if self._standing.is_read_only or self.message.state == "streaming":
            return None
        return self._workspace.unsent.edit_of(self.message.id)

    def update_to(self, message: Message, standing: Standing) -> None:
        before, self.message = self.message, message
        self.body.show_message(message)
        was, self._standing = self._standing, standing
        if not outcome_of(message):  # only a reply's outcome is drawn differently when it is the last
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
            for earlier, later in pairwise([self.body.text, *self._footer_frame.findChildren(QToolButton)]):
                self.setTabOrder(earlier, later)
        if self._actions:
            self._actions.setVisible(shown or self._standing.is_last)

    def edit(self) -> None:
        if self.editor is None and self.message.state != "streaming":
            self._make_editor()
            self._build_notes()
        if self.editor:
            self.editor.setFocus()
            self._announce_edit()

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

    def _make_editor(self) -> None:
        self.editor = Editor("Edit the message")
        self.editor.setFont(self._font)
        self.editor.set_text(self.message.content)
        self._unedited = self.editor.text
        if (unsent := self._unsent_edit) is not None:
            self.editor.set_text(unsent)
        self.editor.submitted.connect(self._save_edit)
        self.editor.textChanged.connect(self._on_typed)

    def _on_typed(self) -> None:
        if self.editor:
            text = self.editor.text
            self._keep_edit(None if text == self._unedited else text)
            self._announce_edit()

    def _keep_edit(self, text: str | None) -> None:
        self._workspace.unsent.keep_edit(self.message.chat_id, self.message.id, text)

    def _discard_edit(self) -> None:
        self._keep_edit(None)
        self._end_edit()

    def _announce_edit(self) -> None:
        if self.editor:
            self._workspace.drafts.set_edit(self.message, self.editor.text)

    def _save_edit(self) -> None:
        if self.editor and self._workspace.message_actions.edit(self.message, self.editor.text):
            self._discard_edit()

    def _end_edit(self) -> None:
        self.editor = None
        self._workspace.drafts.end_edit()
        self._build_notes()
        self.window().setFocus()

    def _build_notes(self) -> None:
        """Everything around the body."""
        if self.editor:
            self.editor.setParent(self)  # out of what is about to be deleted
        for layout in (self._above, self._below, self._footer):
            empty(layout)
        self._actions, self._progress = None, None
        self.body.setVisible(self.editor is None)
        if self.editor:
            self._add_editor(self.editor)
            return
        self._add_tags()
        if self._unsent_edit is not None:
            text = "Your unsent edit of this message is kept."
            self._below.addWidget(unsent_strip(text, self._discard_edit, button("Resume", self.edit)))
        self._show_progress()
        if outcome_of(self.message):
            can_resume = self._standing.is_last and not self._standing.is_read_only
            self._below.addWidget(outcome_note(self._workspace, self.message, can_resume))
        self._fill_footer()

    def _add_editor(self, editor: Editor) -> None:
        verb = "Send" if self.message.role == "user" else "Save"
        save = button(f"{verb} as a new branch", self._save_edit, "primary")
        self._below.addWidget(
            frame("clear", column(editor, row(STRETCH, button("Cancel", self._end_edit), save)))
        )
        editor.show()

    def _add_tags(self) -> None:
        message, is_unseen = self.message, self._standing.is_unseen
        tags = {
            "System prompt": message.role == "system",
            "From a pin": message.pinned,
            "The model no longer sees this message": is_unseen,
        }
        if text := " · ".join(tag for tag, applies in tags.items() if applies):
            side = Qt.AlignmentFlag.AlignRight if message.role == "user" else Qt.AlignmentFlag.AlignLeft
            self._above.addWidget(label(text, "warning" if is_unseen else "muted"), alignment=side)

    def _fill_footer(self) -> None:
        message, standing = self.message, self._standing
        if standing.siblings > 1 and not standing.is_read_only:
            self._footer.addWidget(Switcher(self._workspace, message, standing.sibling, standing.siblings))
        if message.stats and message.state != "streaming":
            self.figures = FiguresButton(self._workspace, message.id, message.stats)
            self._below.addWidget(self.figures.details)
            self._footer.addWidget(self.figures)
        self._footer.insertStretch(0 if message.role == "user" else -1, 1)
        self.show_actions(standing.is_last or self.underMouse())

    def _show_progress(self) -> None:
        """Most replies begin at once, and never need the widget."""
        progress = wait_of(self._workspace, self.message)
        if progress and self._progress is None:
            self._progress = ProgressNote()
            self._below.addWidget(self._progress)
        if self._progress:
            self._progress.show_progress(progress)
