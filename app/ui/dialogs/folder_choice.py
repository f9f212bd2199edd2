"""Choosing the folder to which chats move."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit, QWidget

from app.control.filing import Filing
from app.ui.dialogs.simple import Dialog
from app.ui.rows import Row, RowList
from app.ui.widgets import having


class FolderChoice(Dialog):
    """A click on a folder moves the chats at once. A typed name makes the folder if need be."""

    def __init__(self, parent: QWidget, filing: Filing, chat_ids: Sequence[str]) -> None:
        super().__init__(parent, "Move to a folder")
        self.name = having(
            QLineEdit(placeholderText="The name of a new folder", maxLength=200), accessibleName="New folder"
        )
        self.list = RowList("Folders")
        self.list.set_rows(
            [Row("folder", each.name, each.id, glyph="folder") for each in filing.folders.values()]
        )
        self.fill(self.list, self.name, confirm="Move")
        self.list.setVisible(bool(filing.folders))
        self.confirm.setEnabled(False)
        self.name.textChanged.connect(lambda text: self.confirm.setEnabled(bool(text.strip())))
        self.list.chosen.connect(lambda row: filing.move(chat_ids, row.id))
        self.list.chosen.connect(self.close)
        self.accepted.connect(lambda: filing.move(chat_ids, filing.make(self.name.text().strip()).id))
        self.setMinimumWidth(340)
