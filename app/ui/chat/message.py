"""One message in the transcript."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QEnterEvent, QFont, QKeyEvent
from PySide6.QtWidgets import QToolButton, QWidget

from app.control.edits import Edits
from app.control.message_actions import MessageActions
from app.store.records import Message
from app.ui.chat.actions import Actions, Switcher
from app.ui.chat.banners import unsent_strip
from app.ui.chat.body import Body
from app.ui.chat.editor import Editor
from app.ui.chat.notes import FiguresButton, ProgressNote, outcome_note, outcome_of
from app.ui.widgets import STRETCH, button, column, empty, frame, label, row


@dataclass(frozen=True)
class Standing:
    """What a message's place in its chat adds to it."""

    sibling: int = 1
    siblings: int = 1
    is_last: bool = False
    is_unseen: bool = False
    is_read_only: bool = False
    is_alternative: bool = False  # it stands in a narrow card, beside its siblings


class MessageView(QWidget):
    def __init__(
        self,
        parent: QWidget,
        actions: MessageActions,
        edits: Edits,
        message: Message,
        standing: Standing,
        font: QFont,
    ) -> None:
        super().__init__(parent)
        self._actions = actions
        self._edits = edits
        self.message = message
        self._standing = standing
        self._font = font
        self.body = Body(message, self._font)
        self.editor: Editor | None = None
        self.figures: FiguresButton | None = None
        self._buttons: Actions | None = None
        self._above = column()
        self._below = column()
        self._footer = row(spacing=2)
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
    def parent_id(self) -> str | None:
        return self.message.parent_id

    @property
    def is_in_use(self) -> bool:
        return self.editor is not None or self.body.text.textCursor().hasSelection()

    @property
    def _unsent_edit(self) -> str | None:
        if self._standing.is_read_only or self.message.state == "streaming":
            return None
        return self._edits.unsent_text(self.message)

    def update_to(self, message: Message, standing: Standing) -> None:
        before = self.message
        self.message = message
        self.body.show_message(message)
        was = self._standing
        self._standing = standing
        if not outcome_of(message):  # only a reply's outcome is drawn differently when it is the last
            was = replace(was, is_last=standing.is_last)
        if (standing, message.state, message.stats) != (was, before.state, before.stats):
            self._build_notes()
        elif self._buttons or standing.is_last:
            self.show_actions(standing.is_last or self.underMouse())
        self._show_progress()

    def show_actions(self, shown: bool) -> None:
        """The buttons are made when they are first wanted. For most messages they never are."""
        if self._standing.is_read_only or self.editor or self.message.state == "streaming":
            return
        if shown and self._buttons is None:
            self._buttons = Actions(
                self._actions, lambda: self.message, self.edit, self._standing.is_alternative
            )
            self._footer.insertWidget(
                1 if self.message.role == "user" else self._footer.count(), self._buttons
            )
            for earlier, later in pairwise([self.body.text, *self._footer_frame.findChildren(QToolButton)]):
                self.setTabOrder(earlier, later)
        if self._buttons:
            self._buttons.setVisible(shown or self._standing.is_last)

    def edit(self) -> None:
        if self.editor is None and self.message.state != "streaming":
            self._make_editor()
            self._build_notes()
        if self.editor:
            self.editor.setFocus()
            self._announce_edit()

    def mark_occurrence(self, query: str, occurrence: int) -> int | None:
        """Highlight one occurrence of a text, and say how far down this widget it is."""
        point = self.body.text.mark(query, occurrence)
        return None if point is None else self.body.text.mapTo(self, QPoint()).y() + point.y()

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
            self._edits.keep(self.message, None if text == self._unedited else text)
            self._announce_edit()

    def _discard_edit(self) -> None:
        self._edits.keep(self.message, None)
        self._end_edit()

    def _announce_edit(self) -> None:
        if self.editor:
            self._edits.read_ahead(self.message, self.editor.text)

    def _save_edit(self) -> None:
        if self.editor and self._actions.edit(self.message, self.editor.text):
            self._discard_edit()

    def _end_edit(self) -> None:
        self.editor = None
        self._edits.end()
        self._build_notes()
        self.window().setFocus()

    def _build_notes(self) -> None:
        """Everything around the body."""
        if self.editor:
            self.editor.setParent(self)  # its frame is about to be deleted
        for layout in (self._above, self._below, self._footer):
            empty(layout)
        self._buttons = None
        self._progress = None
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
            resume = partial(self._actions.resume, self.message) if can_resume else None
            self._below.addWidget(outcome_note(self.message, resume))
        self._fill_footer()

    def _add_editor(self, editor: Editor) -> None:
        verb = "Send" if self.message.role == "user" else "Save"
        save = button(f"{verb} as a new branch", self._save_edit, "primary")
        self._below.addWidget(
            frame("clear", column(editor, row(STRETCH, button("Cancel", self._end_edit), save)))
        )
        editor.show()

    def _add_tags(self) -> None:
        message = self.message
        is_unseen = self._standing.is_unseen
        tags = {
            "System prompt": message.role == "system",
            "From a pin": message.pinned,
            "The model no longer sees this message": is_unseen,
        }
        if text := " · ".join(tag for tag, applies in tags.items() if applies):
            side = Qt.AlignmentFlag.AlignRight if message.role == "user" else Qt.AlignmentFlag.AlignLeft
            self._above.addWidget(label(text, "warning" if is_unseen else "muted"), alignment=side)

    def _fill_footer(self) -> None:
        message = self.message
        standing = self._standing
        if standing.siblings > 1 and not standing.is_read_only:
            numbers = range(standing.sibling, standing.sibling + 1)
            self._footer.addWidget(Switcher(self._actions, [message], numbers, standing.siblings))
        if message.stats and message.stats.has_figures and message.state != "streaming":
            self.figures = FiguresButton(
                self._actions.conversation, message.id, message.stats, standing.is_alternative
            )
            self._below.addWidget(self.figures.details)
            self._footer.addWidget(self.figures)
        self._footer.insertStretch(0 if message.role == "user" else -1, 1)
        self.show_actions(standing.is_last or self.underMouse())

    def _show_progress(self) -> None:
        """Most replies begin at once, and never need the widget."""
        progress = self._actions.wait_of(self.message)
        if progress and self._progress is None:
            self._progress = ProgressNote()
            self._below.addWidget(self._progress)
        if self._progress:
            self._progress.show_progress(progress)
