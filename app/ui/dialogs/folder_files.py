"""Choosing which of a folder's files to attach."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from app.control.background import Background
from app.documents.document import Request, counted
from app.documents.folder import MAX_ATTACHED, FolderListing, list_folder, requests_for
from app.documents.limits import MAX_FOLDER_TOKENS
from app.origins import path_of
from app.store.records import Attachment
from app.ui.dialogs.file_tree import FileTree
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import Meter, column, label, set_flag


def choose_folder(parent: QWidget) -> list[Path]:
    """Empty if the user chose none."""
    path = QFileDialog.getExistingDirectory(parent, "Attach a folder")
    return [Path(path)] if path else []


class FolderDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        root: Path,
        attached: Iterable[Attachment],
        context_tokens: int,
        on_chosen: Callable[[list[Request]], None],
    ) -> None:
        """If some of the folder is attached already, just that is ticked. A context of 0 is unknown."""
        super().__init__(parent, "Attach a folder")
        self._attached = set(map(path_of, attached))
        self._context_tokens = context_tokens
        self.tree = FileTree()
        self._about = label("Looking through the folder…", "muted", wrap=True)
        self._total = label(wrap=True)
        self._meter = Meter("Context used")
        self.fill(self._about, self.tree, column(self._total, self._meter), confirm="Attach")
        self._meter.setVisible(bool(context_tokens))
        self.confirm.setEnabled(False)
        self.tree.ticks_changed.connect(self._show_total)
        self.accepted.connect(lambda: on_chosen(requests_for(self.tree.ticked)))
        self._stop = Event()
        self._background = Background(self)
        self._background.run(partial(list_folder, root, self._stop), self._show_listing, self._about.setText)
        self.finished.connect(self._stop_looking)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self._stop_looking)
        self.resize(600, 520)

    def _stop_looking(self) -> None:
        if not self._stop.is_set():
            self._stop.set()
            self._background.close()

    def _show_listing(self, listing: FolderListing) -> None:
        attached = {file.name for file in listing.files if file.path in self._attached}
        self.tree.show_files(
            listing.files, attached or {file.name for file in listing.files if not file.doubt}
        )
        self.tree.setFocus()
        lines = [
            "Tick what the model should read." if listing.files else "This folder has nothing to attach."
        ]
        if listing.ignored_count:
            lines.append(f"Left out by .gitignore, or as a tool's own: {listing.ignored_count:,}.")
        if listing.unreadable:
            lines.append(f"Could not be opened: {', '.join(listing.unreadable[:5])}.")
        self._about.setText(" ".join(lines))

    def _show_total(self) -> None:
        counts = [file.rough_tokens for file in self.tree.ticked]
        tokens = sum(filter(None, counts))
        text = f"{counted(len(counts), 'file')}, about {tokens:,} tokens"
        if self._context_tokens:
            text += f" of the model's {self._context_tokens:,}"
        if uncounted := counts.count(None):
            text += f", and {uncounted:,} whose tokens are known once they are read"
        is_past_limit = len(counts) > MAX_ATTACHED or tokens > MAX_FOLDER_TOKENS
        if is_past_limit:
            text += f". The limit is {MAX_ATTACHED:,} files and {MAX_FOLDER_TOKENS:,} tokens"
        elif 0 < self._context_tokens < tokens:
            text += ". They will be searched, not read whole"
        self._total.setText(f"{text}.")
        self._meter.fill(tokens, self._context_tokens)
        set_flag(self._meter, "over", tokens > self._context_tokens)
        self.confirm.setEnabled(bool(counts) and not is_past_limit)
