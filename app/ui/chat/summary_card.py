"""A summary in the transcript, under the reply after which it was written."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from app.control.summaries import Summaries
from app.store.values import SummaryRecord
from app.ui.dialogs.simple import Dialog
from app.ui.disclosure import Disclosure
from app.ui.markdown.view import TextView
from app.ui.widgets import button, column, having, label, row


class SummaryCard(QFrame):
    """It begins folded, so that its arrival does not push away the reply that is being read."""

    toggled = Signal()

    def __init__(self, parent: QWidget, summaries: Summaries, reply_id: str, font: QFont) -> None:
        super().__init__(parent)
        self.setObjectName("card")
        self._summaries = summaries
        self._reply_id = reply_id
        self._summary = SummaryRecord("", 0)
        self.text = TextView(font)
        self.text.setAccessibleName("Summary")
        self._disclosure = Disclosure("", column(self.text))
        self._disclosure.toggle.clicked.connect(self.toggled)
        self._standing = label("", "muted", wrap=True)
        self._edit = button("Edit", self._open_editor, "small")
        self._edit.setAccessibleName("Edit the summary")
        self._refuse = button("", self._toggle_refusal, "small")
        footer = row(self._standing, self._edit, self._refuse)
        footer.setStretch(0, 1)
        self.setLayout(column(self._disclosure, footer, spacing=2, margins=(14, 9)))

    @property
    def is_in_use(self) -> bool:
        return self._disclosure.toggle.isChecked()

    def show_summary(self, summary: SummaryRecord, replaced_count: int) -> None:
        """It replaces no messages on a branch that has a later summary."""
        self._summary = summary
        self.text.show_text(summary.text)
        self._disclosure.toggle.setText(f"Summary of the chat so far{', edited' * summary.is_edited}")
        self._standing.setText(_standing_of(summary, replaced_count))
        self._edit.setVisible(replaced_count > 0)
        self._refuse.setVisible(replaced_count > 0 or summary.is_refused)
        self._refuse.setText("Use it" if summary.is_refused else "Refuse")

    def unfold_at(self, query: str) -> None:
        if query and query.lower() in self._summary.text.lower():
            self._disclosure.open()
        self.text.mark(query, None)

    def _toggle_refusal(self) -> None:
        self._summaries.set_refused(self._reply_id, not self._summary.is_refused)

    def _open_editor(self) -> None:
        """The dialog may outlast this card, so what it calls holds nothing of the card's."""
        summaries = self._summaries
        reply_id = self._reply_id
        dialog = Dialog(self, "Edit the summary")
        field = having(QPlainTextEdit(self._summary.text), accessibleName="Summary", tabChangesFocus=True)
        hint = label("Add whatever the model should remember of the earlier messages.", "hint", wrap=True)
        dialog.fill(field, hint, confirm="Save")
        field.textChanged.connect(lambda: dialog.confirm.setEnabled(bool(field.toPlainText().strip())))
        dialog.accepted.connect(lambda: summaries.edit(reply_id, field.toPlainText().strip()))
        dialog.resize(640, 440)
        dialog.open()


def _standing_of(summary: SummaryRecord, replaced_count: int) -> str:
    if summary.is_refused:
        return "Refused. When the context is full, the oldest turns are left out."
    if not replaced_count:
        return "A later summary has taken its place."
    return f"To fit the context, a local model reads this in place of the first {replaced_count:,} messages."
