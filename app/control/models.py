"""Which model is loaded, or loading."""

from PySide6.QtCore import QObject, Signal

from app.control.notices import Notice, Notices
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.settings import KnownModel
from app.store.records import new_id
from cache.report import CacheReport
from engine.chat import ModelOptions
from engine.commands import Load
from engine.events import Event, Failed, Loaded, ModelInfo, Progress, Status, Totals


class Models(QObject):
    changed = Signal()
    status_changed = Signal()
    settings_wanted = Signal()

    def __init__(self, worker: Worker, preferences: Preferences, notices: Notices) -> None:
        super().__init__()
        self._worker, self._preferences, self._notices = worker, preferences, notices
        self.name = ""  # a path, or STARTER: the model asked for last
        self.problem = ""  # why it did not load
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
    def known(self) -> KnownModel:
        return self._preferences.now.models.get(self.name, KnownModel())

    def load(self, name: str, options: ModelOptions | None = None) -> None:
        self.cancel()
        self.remember_rate()
        self._notices.dismiss_error()
        self.name, self.problem = name, ""
        self.loading = Load(new_id(), name, options or self.known.options, self.known.read_rate)
        self.progress = Progress(self.loading.id, "Loading the model", 0)
        self._worker.send(self.loading)
        self.changed.emit()

    def cancel(self) -> None:
        if self.loading:
            self.loading.stop.set()

    def remember_rate(self) -> None:
        if self.info and not self.loading and self.name == self._preferences.now.model:
            self._remember(KnownModel(self.known.options, self.status.totals.read_rate))

    def _remember(self, known: KnownModel) -> None:
        others = {name: other for name, other in self._preferences.now.models.items() if name != self.name}
        self._preferences.change(model=self.name, models=others | {self.name: known})

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Status):
            had, self.status = self.info, event
            self.status_changed.emit()
            if had != self.info:
                self.changed.emit()
        elif (load := self.loading) and event.id == load.id:
            self.progress = event if isinstance(event, Progress) else None
            self.loading = load if self.progress else None
            if isinstance(event, Loaded):
                self._remember(KnownModel(load.options, load.read_rate))
            elif isinstance(event, Failed) and self.info:  # the earlier model was not given up
                self.name = self._preferences.now.model
            if isinstance(event, Failed) and event.message:
                self.problem = event.message
                self._notices.show(Notice(event.message, "Model settings", self.settings_wanted.emit))
            self.changed.emit()
