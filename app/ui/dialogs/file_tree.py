"""A folder's files as a tree to tick, with the tokens of what is ticked in each part."""

from collections.abc import Container, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from app.documents.doubts import EMPTY, SECRET
from app.documents.folder import FolderFile
from app.ui.theme import colors, icon
from app.ui.wording import short_count

_NAME, _DOUBT, _TOKENS = range(3)
_COLUMN_PADDING = 20
_State = Qt.CheckState


class FileTree(QTreeWidget):
    """Ticking a folder ticks doubtful files only if it has no others, and never what may be a secret."""

    ticks_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Files")
        self.setHeaderLabels(["Name", "", "Tokens"])
        self.setUniformRowHeights(True)
        self.header().setAccessibleName("Columns")
        self.header().setStretchLastSection(False)
        # A column that fits its contents would measure every row again whenever one changes.
        for column, widest in ((_DOUBT, SECRET), (_TOKENS, "Tokens")):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(widest) + _COLUMN_PADDING)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        self.items_by_name: dict[str, QTreeWidgetItem] = {}  # parents before their children
        self._files: dict[str, FolderFile] = {}
        self._ticked: set[str] = set()
        self.itemChanged.connect(self._on_tick)

    @property
    def ticked(self) -> list[FolderFile]:
        return [self._files[name] for name in self._ticked]

    def show_files(self, files: Sequence[FolderFile], ticked: Container[str]) -> None:
        self._files = {file.name: file for file in files}
        self._ticked = {file.name for file in files if file.name in ticked}
        with QSignalBlocker(self):
            for file in sorted(files, key=_folders_first):
                item = self._item(file.name)
                item.setText(_DOUBT, file.doubt)
                item.setDisabled(file.doubt == EMPTY)
        self.expandToDepth(0)
        self._show_ticks()

    def _item(self, name: str) -> QTreeWidgetItem:
        if name not in self.items_by_name:
            folder, _, own_name = name.rpartition("/")
            item = QTreeWidgetItem(self._item(folder) if folder else self.invisibleRootItem(), [own_name])
            item.setData(_NAME, Qt.ItemDataRole.UserRole, name)
            item.setIcon(_NAME, icon("file-text" if name in self._files else "folder"))
            item.setTextAlignment(_TOKENS, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            item.setForeground(_DOUBT, QColor(colors().muted))
            self.items_by_name[name] = item
        return self.items_by_name[name]

    def _on_tick(self, item: QTreeWidgetItem) -> None:
        name = item.data(_NAME, Qt.ItemDataRole.UserRole)
        within = [file for file in self._files.values() if f"{file.name}/".startswith(f"{name}/")]
        if item.checkState(_NAME) == _State.Checked:
            plain = {file.name for file in within if not file.doubt or file.name == name}
            self._ticked |= plain or {file.name for file in within if file.doubt not in (SECRET, EMPTY)}
        else:
            self._ticked -= {file.name for file in within}
        self._show_ticks()

    def _show_ticks(self) -> None:
        """A folder is fully ticked when all of its files that raise no doubt are."""
        tokens = dict.fromkeys(self.items_by_name, 0)
        has_ticked = set(self._ticked)
        has_unticked = {name for name, file in self._files.items() if not file.doubt} - self._ticked
        with QSignalBlocker(self):
            for name, item in reversed(self.items_by_name.items()):
                folder = name.rpartition("/")[0]
                file = self._files.get(name)
                shown_tokens = (file.rough_tokens or 0) if file else tokens[name]
                if name in has_ticked and folder:
                    has_ticked.add(folder)
                    tokens[folder] += shown_tokens
                if name in has_unticked:
                    has_unticked.add(folder)
                state = _State.PartiallyChecked if name in has_unticked else _State.Checked
                item.setCheckState(_NAME, state if name in has_ticked else _State.Unchecked)
                item.setText(
                    _TOKENS, short_count(shown_tokens) if shown_tokens and name in has_ticked else ""
                )
        self.ticks_changed.emit()


def _folders_first(file: FolderFile) -> list[tuple[bool, str]]:
    *folders, own_name = file.name.casefold().split("/")
    return [*((False, folder) for folder in folders), (True, own_name)]
