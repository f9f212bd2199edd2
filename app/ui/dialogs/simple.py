"""Dialogs of one question or one text."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLayout, QLineEdit, QPlainTextEdit, QWidget

from app.ui.widgets import STRETCH, Item, button, column, having, row

_LONGEST_LINE = 4000  # Qt lays out a line whole, and very slowly when it is huge


class Dialog(QDialog):
    """Opened with `open`, and deleted when closed."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def fill(self, *items: Item, confirm: str = "", beside_buttons: QLayout | None = None) -> None:
        """With a verb to confirm with, there is also Cancel; without, only Close."""
        self.confirm = button(confirm or "Close", self.accept, "primary" if confirm else "")
        self.confirm.setDefault(bool(confirm))
        cancel = [button("Cancel", self.reject)] if confirm else []
        buttons = row(STRETCH, *cancel, self.confirm)
        if beside_buttons:
            buttons.insertLayout(0, beside_buttons)
        self.setLayout(column(*items, buttons, spacing=12, margins=(18, 16)))


def ask_name(parent: QWidget, title: str, name: str, on_named: Callable[[str], object]) -> None:
    dialog = Dialog(parent, title)
    field = having(QLineEdit(name, maxLength=200), accessibleName="Name", minimumWidth=340)
    dialog.fill(field, confirm="Save")
    field.selectAll()
    field.textChanged.connect(lambda text: dialog.confirm.setEnabled(bool(text.strip())))
    dialog.confirm.setEnabled(bool(name.strip()))
    dialog.accepted.connect(lambda: on_named(field.text().strip()))
    dialog.open()


def choose_model_file(parent: QWidget) -> str:
    return QFileDialog.getOpenFileName(parent, "Open a model", "", "GGUF models (*.gguf);;All files (*)")[0]


def show_text(parent: QWidget, title: str, text: str, word: str = "") -> None:
    """It opens at the first place that has the word."""
    dialog = Dialog(parent, title)
    view = having(QPlainTextEdit(readOnly=True), accessibleName=title)
    parts = (
        line[at : at + _LONGEST_LINE]
        for line in text.split("\n")
        for at in range(0, len(line) or 1, _LONGEST_LINE)
    )
    view.setPlainText("\n".join(parts))
    dialog.fill(view)
    dialog.resize(720, 540)
    dialog.open()
    if view.find(word):
        view.centerCursor()
