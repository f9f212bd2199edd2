"""Which model is loaded, or loading."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.control.model_library import ModelLibrary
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
    loaded = Signal()
    load_began = Signal()
    status_changed = Signal()
    planned = Signal(object)  # the Planned or Failed that answers the latest call of `plan`
    dialog_wanted = Signal(str)  # with the path of a model to show

    def __init__(self, folders: Folders, worker: Worker, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._worker = worker
        self._preferences = preferences
        self._notices = notices
        self._folders = folders
        self.library = ModelLibrary(folders, preferences)
        self.path = ""  # of the model asked for last
        self.loading: Load | None = None
        self.progress: Progress | None = None
        self.status = Status(CacheReport(preferences.cache), Totals())
        self._plan_id = ""
        self._is_unloading = False
        worker.broadcast.connect(self._on_broadcast)

    @property
    def info(self) -> ModelInfo | None:
        return self.status.model

    @property
    def can_reply(self) -> bool:
        return self.info is not None or self.loading is not None

    @property
    def last(self) -> str:
        """The model that a message would load. Never a remote one, which only the user may choose."""
        path = self.path or self._preferences.now.model
        return "" if self.known(path).remote else path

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

    def known(self, path: str) -> KnownModel:
        return self.library.known(path)

    def name_of(self, path: str) -> str:
        return self.library.name_of(path)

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
            self._tell(text, fatal)
        elif crash:
            text = (
                f"Branchline crashed last time ({crash}). Your chats, your draft and any reply so far "
                f"are kept. The details are in {self._folders.log}."
            )
            again = partial(self.load, last) if last and not asked else None
            self._notices.show(Notice(text, "Load the model again", again, until=(self.load_began,)))

    def use(self, path: str = "") -> bool:
        """Have this model loaded or loading, or without a path the last one. False if there is none."""
        if self._will_reply and path in ("", self.path):
            return True
        if not (self.library.has(path) if path else self.last):
            return False
        self.load(path or self.last)
        return True

    def load(self, model: str, known: KnownModel | None = None) -> None:
        self.cancel()
        self._remember_rate()
        self.load_began.emit()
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
        self._is_unloading = True
        self._worker.submit(Unload(new_id()), self._on_unload_event)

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
        self.library.close()
        self._remember_rate()
        self._preferences.change(loading="")

    @property
    def _will_reply(self) -> bool:
        """Whether the engine will still have a model when it has heard all that it was told."""
        if self.loading:
            return not self.loading.stop.is_set()
        return self.info is not None and not self._is_unloading

    def _tell(self, text: str, path: str, is_error: bool = True) -> None:
        """A notice about a load holds until the next one."""
        show_model = partial(self.dialog_wanted.emit, path)
        self._notices.show(Notice(text, "Models", show_model, is_error, until=(self.load_began,)))

    def _on_unload_event(self, event: Event) -> None:
        self._is_unloading = False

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
            self.loaded.emit()
            if event.note:
                self._tell(event.note, asked, is_error=False)
        elif isinstance(event, Failed):
            if self.info:  # the earlier model was not given up
                self.path = self._preferences.now.model
            if event.message:
                self._tell(event.message, asked)
