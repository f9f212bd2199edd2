"""The models on this computer, and the plan for loading the one that is picked."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs
from PySide6.QtCore import QPoint, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from app.control.models import Models
from app.control.preferences import Preferences
from app.ui.dialogs.simple import choose_model_file
from app.ui.models.bench_dialog import BenchDialog
from app.ui.models.options_form import OptionsForm
from app.ui.rows import Row, RowList
from app.ui.widgets import STRETCH, ElidedLabel, button, column, frame, label, menu_of, row, scrolling
from app.ui.wording import fit_in_short, model_facts, plan_in_words
from engine.events import Failed, Planned

if TYPE_CHECKING:
    from engine.sources.ollama import Flaw


class LocalPage(QWidget):
    load_asked = Signal()
    download_wanted = Signal(str)  # with what to search for

    def __init__(self, models: Models, preferences: Preferences) -> None:
        super().__init__()
        self._models = models
        self._preferences = preferences
        self._library = models.library
        self._path = ""
        self.list = RowList("Models on this computer")
        self.form = OptionsForm()
        self._title = ElidedLabel(style="heading")
        self.plan = label("", wrap=True)
        self.load = button("Load", self._load, "primary")
        self._unload = button("Unload", models.unload)
        self._unload.setToolTip("Free the card, for a game. Chats stay warm.")
        adders = row(
            button("Open a file…", self._open_file), button("Add a folder…", self._add_folder), STRETCH
        )
        self._flaw = label("", wrap=True)
        self._replace = button("Find it on Hugging Face", self._ask_for_download, "primary")
        plan = frame("notice", column(self._flaw, self.plan, margins=(12, 8)))
        self._bench = button("Benchmark…", self._run_bench)
        self._bench.setToolTip("Load the model, and measure it for about a minute.")
        actions = row(self._replace, self.load, self._unload, STRETCH, self._bench)
        self._details = frame(
            "clear", column(self._title, plan, scrolling(column(self.form)), actions, spacing=10)
        )
        both = row(column(self.list, adders), self._details, spacing=18)
        both.setStretch(0, 1)
        both.setStretch(1, 1)
        self.setLayout(both)
        self._pause = QTimer(self, singleShot=True, interval=250)
        self._pause.timeout.connect(self._ask_for_plan)
        self.form.changed.connect(self._pause.start)
        self.list.chosen.connect(self._choose)
        self.list.menu_wanted.connect(self._offer_removal)
        models.planned.connect(self._show_plan)
        models.changed.connect(self._refresh)
        self._library.changed.connect(self._on_found)

    def scan(self, path: str) -> None:
        """Look for models again, and pick this one."""
        self._library.scan(path)
        self._pick(path)

    def _on_found(self) -> None:
        if not self._path:
            self._pick(next(iter(self._library.found), ""))
        self._refresh()

    def _choose(self, row: Row) -> None:
        if row.kind == "model":
            self._pick(row.id)

    def _pick(self, path: str) -> None:
        self._path = path
        self.form.show_options(self._models.known(path).options)
        self._ask_for_plan()
        self._refresh()

    def _refresh(self) -> None:
        models = self._models
        found = self._library.found
        rows = [
            Row(
                "model",
                model.name,
                model.path,
                model_facts(model),
                model.flaw.summary if model.flaw else fit_in_short(model.bytes, models.status.hardware),
                is_open=model.path == self._path,
            )
            for model in found.values()
        ]
        if self._library.problem or not self._library.has_scanned:
            rows.append(Row("heading", self._library.problem or "Looking…"))
        elif not rows:
            rows.append(Row("heading", "No model here yet. Download one, or open a file."))
        if folders := self._preferences.now.model_folders:
            rows += [
                Row("heading", "Your folders"),
                *(Row("folder", each, each, is_dim=True) for each in folders),
            ]
        self.list.set_rows(rows)
        is_loaded = models.info is not None and models.path == self._path
        self._title.setText(
            found[self._path].name if self._path in found else Path(self._path).name or "No model"
        )
        self._details.setEnabled(bool(self._path))
        self.load.setText("Load again" if is_loaded else "Load")
        self._unload.setVisible(is_loaded)
        self._show_flaw(found[self._path].flaw if self._path in found else None)

    def _show_flaw(self, flaw: "Flaw | None") -> None:
        self._flaw.setText(flaw.explanation if flaw else "")
        for widget in (self._flaw, self._replace):
            widget.setVisible(flaw is not None)
        for other in (self.plan, self.load, self._bench):
            other.setVisible(flaw is None or flaw.can_load)

    def _ask_for_download(self) -> None:
        if model := self._library.found.get(self._path):
            self.download_wanted.emit(model.name.removesuffix(":latest").replace(":", " "))

    def _ask_for_plan(self) -> None:
        self._pause.stop()
        self.plan.setText("Working out the fit…" if self._path else "Pick a model to see how it would fit.")
        self._models.plan(self._path, self.form.options)

    def _show_plan(self, answer: Planned | Failed) -> None:
        self.plan.setText(plan_in_words(answer.fit) if isinstance(answer, Planned) else answer.message)
        self.form.own_template = answer.template if isinstance(answer, Planned) else ""

    def _run_bench(self) -> None:
        """The model is loaded with the options on show, and stays loaded afterwards."""
        models = self._models
        is_loaded = models.info is not None and models.loading is None and models.path == self._path
        if not is_loaded or self.form.options != models.known(self._path).options:
            self._start_loading()
        BenchDialog(self, models).open()

    def _load(self) -> None:
        self._start_loading()
        self.load_asked.emit()

    def _start_loading(self) -> None:
        known = structs.replace(self._models.known(self._path), options=self.form.options)
        self._models.load(self._path, known)

    def _open_file(self) -> None:
        if path := choose_model_file(self):
            self.scan(path)

    def _add_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder of models"):
            self._set_folders([*self._preferences.now.model_folders, folder])

    def _offer_removal(self, row: Row, position: QPoint) -> None:
        if row.kind == "folder":
            others = [folder for folder in self._preferences.now.model_folders if folder != row.id]
            menu_of(self, {"Stop looking here": lambda: self._set_folders(others)}).popup(position)

    def _set_folders(self, folders: list[str]) -> None:
        self._preferences.change(model_folders=tuple(dict.fromkeys(folders)))
        self.scan(self._path)
