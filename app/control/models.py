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
from engine.chat import STARTER, ModelOptions
from engine.client import Listener
from engine.commands import Bench, Load, Plan, Unload
from engine.events import Event, Failed, Loaded, ModelInfo, Planned, Progress, Status, Totals


class Models(QObject):
    changed = Signal()
    status_changed = Signal()
    planned = Signal(object)  # the Planned or Failed that answers the latest call of `plan`
    dialog_wanted = Signal(str)  # with the path of a model to show

    def __init__(self, folders: Folders, worker: Worker, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._preferences = preferences
        self._notices = notices
        self._folders = folders
        self.path = ""  # of the model asked for last
        self.loading: Load | None = None
        self.progress: Progress | None = None
        self.status = Status(CacheReport(preferences.cache), Totals())
        self._plan_id = ""
        worker.broadcast.connect(self._on_broadcast)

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

    @property
    def recent(self) -> dict[str, KnownModel]:
        """By path, the most recently used first."""
        return dict(reversed(self._preferences.now.models.items()))

    @property
    def has_used_starter(self) -> bool:
        return self._folders.model_path(STARTER) in self._preferences.now.models

    @property
    def folder(self) -> Path:
        return self._folders.models

    def known(self, path: str) -> KnownModel:
        return self._preferences.now.known_model(path, self._folders)

    def start(self, asked: str, crash: str) -> None:
        """A model that may have killed the last run is not loaded again unasked."""
        fatal = self._preferences.now.loading
        last = self._preferences.now.model
        self._preferences.change(loading="")
        if model := asked or ("" if fatal or crash else last):
            self.load(model)
        if fatal and not asked:
            if fatal == last:
                self._preferences.change(model="")
            text = f"Branchline ended abruptly while loading {Path(fatal).name}, so it was not loaded again."
            self._notices.show(Notice(text, "Models", lambda: self.dialog_wanted.emit(fatal)))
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
        self._worker.submit(self.loading, partial(self._on_load_event, self.loading))
        self.changed.emit()

    def plan(self, path: str, options: ModelOptions) -> None:
        """Ask how a model would be loaded. An empty path only withdraws the earlier question."""
        self._plan_id = new_id()
        if path:
            self._worker.submit(Plan(self._plan_id, path, options))

    def bench(self, listener: Listener) -> Bench:
        """Measure the model that is loaded or loading."""
        request = Bench(new_id(), self._folders.cache, load_id=self.load_id)
        self._worker.submit(request, listener)
        return request

    def unload(self) -> None:
        self.cancel()
        self._remember_rate()
        self._worker.submit(Unload())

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

    def show_dialog(self) -> None:
        self.dialog_wanted.emit("" if self.known(self.path).remote else self.path)

    def close(self) -> None:
        """Call this once the engine has ended."""
        self._remember_rate()
        self._preferences.change(loading="")

    def _remember_rate(self) -> None:
        if self.info and not self.info.is_remote and not self.loading:
            self._remember(replace(self.known(self.path), read_rate=self.status.totals.read_rate))

    def _remember(self, known: KnownModel) -> None:
        others = {path: other for path, other in self._preferences.now.models.items() if path != self.path}
        self._preferences.change(model=self.path, models=others | {self.path: known})

    def _on_broadcast(self, event: Event) -> None:
        if isinstance(event, Status):
            before = self.status
            self.status = event
            self.status_changed.emit()
            if (before.model, before.hardware) != (event.model, event.hardware):
                self.changed.emit()
        elif isinstance(event, Planned | Failed) and event.id and event.id == self._plan_id:
            self.planned.emit(event)

    def _on_load_event(self, load: Load, event: Event) -> None:
        if load is not self.loading:  # a later load has taken its place
            return
        if isinstance(event, Progress):
            self.progress = event
        else:
            self._end_loading(load, event)
        self.changed.emit()

    def _end_loading(self, load: Load, event: Event) -> None:
        asked = self.path
        self.loading = None
        self.progress = None
        self._preferences.change(loading="")
        if isinstance(event, Loaded):
            self._remember(KnownModel(load.options, load.name, load.read_rate, load.remote))
            if event.note:
                self._notices.show(Notice(event.note, "Models", self.show_dialog, is_error=False))
        elif isinstance(event, Failed):
            if self.info:  # the earlier model was not given up
                self.path = self._preferences.now.model
            if event.message:
                self._notices.show(Notice(event.message, "Models", lambda: self.dialog_wanted.emit(asked)))
