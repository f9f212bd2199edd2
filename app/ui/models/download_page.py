"""Getting a model from Hugging Face."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget
from shiboken6 import isValid

from app.catalogue import recommendations
from app.control.downloads import Downloads
from app.control.models import Models
from app.ui.rows import Row, RowList
from app.ui.widgets import STRETCH, ElidedLabel, Meter, button, column, frame, having, label, row
from app.ui.wording import fit_in_short
from cache.disk import free_bytes
from cache.report import size_text

if TYPE_CHECKING:
    from engine.sources.hub import Offer

_USUAL_CHOICES = ("Q4_K_M", "MXFP4")


class DownloadPage(QWidget):
    def __init__(self, models: Models, downloads: Downloads) -> None:
        super().__init__()
        self._models = models
        self._downloads = downloads
        self._offers: dict[str, Offer] = {}
        self.query = having(QLineEdit(clearButtonEnabled=True), accessibleName="Search Hugging Face")
        self.query.setPlaceholderText("A model's name, a repository or a link. Enter asks huggingface.co.")
        self.list = RowList("Models to download")
        self.problem = label("", "problem", wrap=True)
        self._name = ElidedLabel()
        self._meter = Meter("Download")
        self._progress = frame(
            "notice",
            row(column(self._name, self._meter), button("Stop", downloads.stop), spacing=10, margins=(12, 7)),
        )
        self.destination = ElidedLabel(style="muted")
        destination = row(self.destination, STRETCH, button("Change…", self._choose_folder))
        self.setLayout(column(self.query, self.list, self.problem, self._progress, destination))
        self.query.returnPressed.connect(lambda: self.look_up(self.query.text().strip()))
        self.query.textChanged.connect(self._on_query_changed)
        self.list.chosen.connect(self._choose)
        downloads.changed.connect(self._show_progress)
        self._show_progress()
        self.look_up("")

    def look_up(self, text: str) -> None:
        if not text:
            entries = recommendations(self._models.status.hardware)
            rows = [Row("repository", entry.title, entry.repository, entry.repository) for entry in entries]
            self.list.set_rows([Row("heading", "Recommended for this computer"), *rows])
            return
        self.query.setText(text)
        self.problem.clear()
        self.list.set_rows([Row("heading", "Asking huggingface.co…")])
        self._downloads.look_up(text, self._show_found, self._show_problem)

    def _on_query_changed(self, text: str) -> None:
        if not text:
            self.look_up("")

    def _show_found(self, found: "list[str] | list[Offer]") -> None:
        if not isValid(self):  # closed meanwhile
            return
        hardware = self._models.status.hardware
        self._offers = {each.name: each for each in found if not isinstance(each, str)}
        rows = [Row("repository", each, each) for each in found if isinstance(each, str)]
        for name, offer in self._offers.items():
            is_usual = any(choice in name.upper() for choice in _USUAL_CHOICES)
            usual = " · the usual choice" if is_usual else ""
            rows.append(
                Row("offer", name, name, size_text(offer.bytes) + usual, fit_in_short(offer.bytes, hardware))
            )
        heading = "Repositories" if rows else "Nothing found"
        if self._offers:
            heading = "Pick a quantization to download"
        self.list.set_rows([Row("heading", heading), *rows])

    def _show_problem(self, message: str) -> None:
        if isValid(self):
            self.problem.setText(message)
            self.look_up("")

    def _choose(self, row: Row) -> None:
        if row.kind == "repository":
            self.look_up(row.id)
        elif row.kind == "offer" and self._downloads.offer is None:
            self._downloads.start(self._offers[row.id])

    def _choose_folder(self) -> None:
        downloads = self._downloads
        if folder := QFileDialog.getExistingDirectory(self, "Download models to", str(downloads.folder)):
            downloads.choose_folder(Path(folder))

    def _show_progress(self) -> None:
        downloads = self._downloads
        free = size_text(free_bytes(downloads.folder))
        self.destination.setText(f"Downloads go to a drive with {free} free: {downloads.folder}")
        self._progress.setVisible(downloads.offer is not None)
        self.problem.setText(downloads.problem)
        if offer := downloads.offer:
            self._name.setText(f"{offer.name}: {downloads.fraction:.0%} of {size_text(offer.bytes)}")
            self._meter.fill(downloads.fraction)
