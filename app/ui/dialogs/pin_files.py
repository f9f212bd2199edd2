"""The files in the pin dialog, and the ways to add more."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.attachments import with_files
from app.control.models import Models
from app.control.readings import Readings
from app.documents.document import Request, request_for
from app.passages.questions import for_model
from app.passages.sizes import fitted, fitted_to_server
from app.store.records import Attachment
from app.ui.chat.banners import ProgressStrip
from app.ui.chat.chips import Chips, choose_files
from app.ui.dialogs.folder_files import FolderDialog, choose_folder
from app.ui.widgets import STRETCH, button, column, label, row
from engine.prompt.trimming import reply_room

_OWNER = "pin"  # of the dialog's readings
_MAX_PROBLEMS_SHOWN = 4


class PinFiles(QWidget):
    changed = Signal()  # the files, or whether some are being read

    def __init__(self, models: Models) -> None:
        super().__init__()
        self._models = models
        self.files: tuple[Attachment, ...] = ()
        self._chips = Chips(self._choose, lambda file, request: self._read([request], replacing=file))
        self._problem = label("", "warning", wrap=True)
        self._readings = Readings(self)
        self._progress = ProgressStrip("Reading the files", lambda: self._readings.stop(_OWNER))
        documents = button(
            "Add documents…", lambda: self.add(map(Path, choose_files(self))), icon="paperclip"
        )
        folder = button("Add a folder…", lambda: self.add(choose_folder(self)), icon="folder")
        self.setLayout(column(self._chips, self._progress, row(documents, folder, STRETCH), self._problem))
        self._readings.changed.connect(self.changed)
        self._readings.progressed.connect(self._show_progress)
        self._show_progress()
        self._show_problems([])

    @property
    def is_reading(self) -> bool:
        return bool(self._readings.of(_OWNER))

    def add(self, paths: Iterable[Path]) -> None:
        requests = []
        for path in paths:
            if path.is_dir():
                context_tokens = self._models.info.context_tokens if self._models.info else 0
                FolderDialog(self, path, self.files, context_tokens, self._read).open()
            else:
                requests.append(request_for(path))
        self._read(requests)

    def set_files(self, files: Iterable[Attachment]) -> None:
        self.files = tuple(files)
        self._chips.show_files(self.files)
        self.changed.emit()

    def fit(self, pin_tokens: int) -> None:
        """Search the longest files if the pin, by the model's count, leaves no room for a chat."""
        if (info := self._models.info) is None or info.is_remote:
            return
        if pin_tokens > info.context_tokens - reply_room(info.context_tokens):
            files = fitted(self.files, info.context_tokens)
            if files != self.files:
                self.set_files(for_model(files, info))

    def _choose(self, files: Iterable[Attachment]) -> None:
        self.set_files(for_model(tuple(files), self._models.info))

    def stop(self) -> None:
        self._readings.close()

    def _read(self, requests: Sequence[Request], replacing: Attachment | None = None) -> None:
        self._show_problems([])
        self._readings.start(_OWNER, requests, partial(self._on_read, replacing))

    def _on_read(
        self, replacing: Attachment | None, files: tuple[Attachment, ...], problems: list[str]
    ) -> None:
        self._show_problems(problems)
        self.set_files(fitted_to_server(with_files(self.files, files, replacing), self._models.info))

    def _show_progress(self) -> None:
        self._progress.show_progress(*self._readings.progress(_OWNER))

    def _show_problems(self, problems: Sequence[str]) -> None:
        lines = list(problems[:_MAX_PROBLEMS_SHOWN])
        if rest := problems[_MAX_PROBLEMS_SHOWN:]:
            lines.append(f"And {len(rest):,} more could not be read.")
        self._problem.setText("\n".join(lines))
        self._problem.setVisible(bool(lines))
