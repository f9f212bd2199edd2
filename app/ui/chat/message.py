"""One message in the transcript."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QEvent, QPoint, Signal
from PySide6.QtGui import QContextMenuEvent, QEnterEvent, QFont, QFontMetrics, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from app.control.edits import Edits
from app.control.message_actions import MessageActions
from app.store.records import Message
from app.ui.chat.actions import Actions, Switcher
from app.ui.chat.banners import unsent_strip
from app.ui.chat.body import Body
from app.ui.chat.commands import MessageCommands
from app.ui.chat.divider import Divider
from app.ui.chat.edit_box import EditBox
from app.ui.chat.editor import Editor
from app.ui.chat.message_menu import message_menu
from app.ui.chat.notes import FiguresButton, ProgressNote, outcome_note, outcome_of
from app.ui.chat.sources import sources_under
from app.ui.tools.call_head import CallHead
from app.ui.widgets import STRETCH, button, column, empty, frame, label, row

_ANSWERED = ("user", "tool")
_EDITOR_SHARE = 0.6  # of the window's height; a longer text scrolls


@dataclass(frozen=True)
class Standing:
    """What a message's place in its chat adds to it."""

    sibling: int = 1
    siblings: int = 1
    is_last: bool = False
    divider: str = ""  # under it
    names_model: bool = False  # the chat has had replies from several
    is_alternative: bool = False  # it stands in a narrow card, beside its siblings


class MessageView(QWidget):
    line_wanted = Signal(int)  # the point so far down this widget should be in sight
    editor_resized = Signal()  # while the user is typing in it

    def __init__(
        self,
        parent: QWidget,
        actions: MessageActions,
        edits: Edits,
        commands: MessageCommands,
        message: Message,
        standing: Standing,
        font: QFont,
    ) -> None:
        super().__init__(parent)
        self._actions = actions
        self._edits = edits
        self._commands = commands
        self.message = message
        self._standing = standing
        self._font = font
        self.body = Body(message, self._font, CallHead(actions.calls, message) if message.call else None)
        self._edit_box: EditBox | None = None
        self.figures: FiguresButton | None = None
        self._buttons: Actions | None = None
        self._above = column()
        self._below = column()
        self._under = column()
        self._footer = row(spacing=2)
        self._progress: ProgressNote | None = None
        self._footer_frame = frame("clear", self._footer)
        self._footer_frame.setFixedHeight(self.fontMetrics().height() + 12)
        holder = row(self.body, spacing=0)
        if message.role == "user":
            holder.setStretch(0, 100)
            holder.insertSpacing(0, 60)
            holder.insertStretch(0, 0)
        self.setLayout(column(self._above, holder, self._below, self._footer_frame, self._under, spacing=3))
        if self._unsent_edit is not None:
            self._make_editor()
        self._build_notes()

    @property
    def parent_id(self) -> str | None:
        return self.message.parent_id

    @property
    def editor(self) -> Editor | None:
        return self._edit_box.editor if self._edit_box else None

    @property
    def is_in_use(self) -> bool:
        return self.editor is not None or self.body.text.textCursor().hasSelection()

    @property
    def _unsent_edit(self) -> str | None:
        return None if self.message.state == "streaming" else self._edits.unsent_text(self.message)

    def update_to(self, message: Message, standing: Standing) -> None:
        before = self.message
        self.message = message
        self.body.show_message(message)
        was = self._standing
        self._standing = standing
        if message.role not in _ANSWERED and not outcome_of(
            message
        ):  # only these have a button when they are last
            was = replace(was, is_last=standing.is_last)
        if (standing, message.state, message.stats) != (was, before.state, before.stats):
            self._build_notes()
        elif self._buttons or standing.is_last:
            self.show_actions(standing.is_last or self.underMouse())
        self._show_progress()

    def show_actions(self, shown: bool) -> None:
        """The buttons are made when they are first wanted. For most messages they never are."""
        if self.editor or self.message.state == "streaming":
            return
        if shown and self._buttons is None:
            self._buttons = Actions(self._commands, self, self._standing.is_alternative)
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
        if self._edit_box:
            self._edit_box.begin()

    def write_all(self) -> None:
        """Have its full height at once. A long text is otherwise set over several turns of the event loop."""
        self.body.text.write_all()
        for widget in (self.body, self):
            if layout := widget.layout():
                layout.invalidate()
                layout.activate()

    def mark_occurrence(self, query: str, occurrence: int) -> int | None:
        """Highlight one occurrence of a text, and say how far down this widget it is."""
        if self.body.head:
            self.body.head.toggle.setChecked(True)
        self.write_all()
        point = self.body.text.mark(query, occurrence)
        return None if point is None else self.body.text.mapTo(self, QPoint()).y() + point.y()

    def enterEvent(self, event: QEnterEvent) -> None:
        self.show_actions(True)

    def leaveEvent(self, event: QEvent) -> None:
        self.show_actions(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.editor and self.editor.hasFocus():
            self.editor_resized.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.editor is None:
            is_by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
            pointed_at = event.globalPos() if is_by_mouse else None
            message_menu(self._commands, self, pointed_at).popup(event.globalPos())

    def _make_editor(self) -> None:
        max_lines = int(self.window().height() * _EDITOR_SHARE / QFontMetrics(self._font).lineSpacing())
        self._edit_box = EditBox(self._actions, self._edits, self.message, self._font, max_lines)
        self._edit_box.ended.connect(self._end_edit)

    def _discard_edit(self) -> None:
        self._edits.keep(self.message, None)
        self._build_notes()

    def _end_edit(self) -> None:
        self._edit_box = None
        self.window().setFocus()
        self._build_notes()

    def _build_notes(self) -> None:
        """Everything around the body."""
        if self._edit_box:
            self._below.removeWidget(self._edit_box)  # so that it is not deleted with the rest
        for layout in (self._above, self._below, self._footer, self._under):
            empty(layout)
        self._buttons = None
        self._progress = None
        self.body.setVisible(self._edit_box is None)
        if self._standing.divider:
            self._under.addWidget(Divider(self._standing.divider))
        if self._edit_box:
            self._below.addWidget(self._edit_box)
            self._edit_box.show()
            return
        if self.message.role == "system" and (self.message.content or self.message.attachments):
            self._above.addWidget(label("System prompt", "muted"))
        if self._unsent_edit is not None:
            text = "Your unsent edit of this message is kept."
            self._below.addWidget(unsent_strip(text, self._discard_edit, button("Resume", self.edit)))
        self._show_progress()
        self._add_sources()
        self._add_outcome()
        self._fill_footer()

    def _add_sources(self) -> None:
        indexing = self._actions.asking.lookup.indexing
        if sources := sources_under(self._actions.conversation, self.message, indexing):
            self._below.addWidget(sources)

    def _add_outcome(self) -> None:
        message = self.message
        is_last = self._standing.is_last
        if outcome_of(message):
            resume = partial(self._actions.resume, message) if is_last else None
            self._below.addWidget(outcome_note(message, resume))
        elif message.role in _ANSWERED and is_last and not message.pinned:
            ask = button("Get a reply", partial(self._actions.regenerate, message))
            self._under.addWidget(frame("clear", row(ask, STRETCH)))

    def _fill_footer(self) -> None:
        message = self.message
        standing = self._standing
        if standing.siblings > 1:
            numbers = range(standing.sibling, standing.sibling + 1)
            self._footer.addWidget(Switcher(self._actions, [message], numbers, standing.siblings))
        if message.stats and message.stats.has_figures and message.state != "streaming":
            self.figures = FiguresButton(
                self._actions.conversation,
                message.id,
                message.stats,
                standing.is_alternative,
                standing.names_model,
            )
            self.figures.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
            self.figures.setMinimumWidth(1)  # a long name is cut short before any button is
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
