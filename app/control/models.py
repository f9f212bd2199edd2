"""Which model is loaded, or loading."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.control.notices import Notice, Notices
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.folders import Folders
from app.settings import KnownModel
from app.store.records import new_id
from cache.report import CacheReport
from engine.chat import STARTER
from engine.commands import Load, Unload
from engine.events import Event, Failed, Loaded, ModelInfo, Progress, Status, Totals


class Models(QObject):
    changed = Signal()
    status_changed = Signal()
    library_wanted = Signal(str)  # with the path of a model to show

    def __init__(self, folders: Folders, worker: Worker, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._worker, self._preferences, self._notices = worker, preferences, notices
        self._folders = folders
        self.path = ""  # of the model asked for last
        self.loading: Load | None = None
        self.progress: Progress | None = None
        self.status = Status(CacheReport(preferences.cache), Totals())
        worker.told.connect(self._on_event)

    @property
    def info(self) -> ModelInfo | None:
        return self.status.model

    @property
    def can_reply(self) -> bool:
        return self.info is not None or self.loading is not None

    @property
    def load_id(self) -> str:
        """Names the model that a request made now is meant for."""
        return self.loading.id if self.loading else self.status.load_id

    @property
    def is_starter(self) -> bool:
        return self.path == self._folders.model_path(STARTER)

    @property
    def remote_host(self) -> str:
        """Where the next message would go, if that is off this machine."""
        if self.loading:
            return self.loading.remote.host if self.loading.remote else ""
        return self.info.device if self.info and self.info.is_remote else ""

    def known(self, path: str) -> KnownModel:
        return self._preferences.now.known_model(path, self._folders)

    def start(self, asked: str, crash: str) -> None:
        """A model that may have killed the last run is not loaded again unasked."""
        fatal, last = self._preferences.now.loading, self._preferences.now.model
        self._preferences.change(loading="")
        if model := asked or ("" if fatal or crash else last):
            self.load(model)
        if fatal and not asked:
            if fatal == last:
                self._preferences.change(model="")
            text = f"Branchline ended abruptly while loading {Path(fatal).name}, so it was not loaded again."
            self._notices.show(Notice(text, "Models", lambda: self.library_wanted.emit(fatal)))
        elif crash:
            text = (
                f"Branchline crashed last time ({crash}). Your chats, your draft and any reply so far "
                f"are kept. The details are in {self._folders.log}."
            )
            again = partial(self.load, last) if last and not asked else None
            self._notices.show(Notice(text, "Load the model again", again))

    def load(self, model: str, known: KnownModel | None = None) -> None:
        self.cancel()
        self._remember_rate()
        self._notices.dismiss_error()
        self.path = self._folders.model_path(model)
        known = known or self.known(self.path)
        self.loading = Load(new_id(), model, known.options, known.name, known.read_rate, known.remote)
        self.progress = Progress(self.loading.id, "Loading the model", 0)
        self._preferences.change(loading=self.path)
        self._worker.send(self.loading)
        self.changed.emit()

    def unload(self) -> None:
        self.cancel()
        self._remember_rate()
        self._worker.send(Unload())

    def forget(self, path: str) -> None:
        if path == self.path:
            self.unload()
            self.path = ""
        now = self._preferences.now
        others = {other: known for other, known in now.models.items() if other != path}
        self._preferences.change(models=others, model="" if now.model == path else now.model)

    def cancel(self) -> None:
        if self.loading:
            self.loading.stop.set()

    def show_library(self) -> None:
        self.library_wanted.emit("" if self.known(self.path).remote else self.path)

    def close(self) -> None:
        """Once the engine has ended."""
        self._remember_rate()
        self._preferences.change(loading="")

    def _remember_rate(self) -> None:
        if self.info and not self.info.is_remote and not self.loading:
            self._remember(replace(self.known(self.path), read_rate=self.status.totals.read_rate))

    def _remember(self, known: KnownModel) -> None:
        others = {path: other for path, other in self._preferences.now.models.items() if path != self.path}
        self._preferences.change(model=self.path, models=others | {self.path: known})

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Status):
            before, self.status = self.status, event
            self.status_changed.emit()
            if (before.model, before.hardware) != (event.model, event.hardware):
                self.changed.emit()
        elif self.loading and event.id == self.loading.id:
            self.progress = event if isinstance(event, Progress) else None
            if not self.progress:
                self._end_loading(self.loading, event)
            self.changed.emit()

    def _end_loading(self, load: Load, event: Event) -> None:
        self.loading, asked = None, self.path
        self._preferences.change(loading="")
        if isinstance(event, Loaded):
            self._remember(KnownModel(load.options, load.name, load.read_rate, load.remote))
            if event.note:
                self._notices.show(Notice(event.note, "Models", self.show_library, is_error=False))
        elif isinstance(event, Failed):
            if self.info:  # the earlier model was not given up
                self.path = self._preferences.now.model
            if event.message:
                self._notices.show(Notice(event.message, "Models", lambda: self.library_wanted.emit(asked)))
