"""The loop that owns the model and the cache.

Work is done in small steps, and commands are looked at between them. Loads and replies wait their
turn; every other command takes effect at once. Any command displaces idle work, which starts over
when nothing else is left.
"""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from cache.cache import Cache
from cache.settings import CacheSettings
from engine import loading
from engine.chat import STARTER
from engine.commands import (
    ClearDisk,
    Command,
    Configure,
    Forget,
    Load,
    Measure,
    Pin,
    Plan,
    Quit,
    Reply,
    Unload,
)
from engine.errors import CancelledError, EngineError, RefusedError
from engine.events import Event, Failed, Loaded, Planned, Progress, Status, Totals
from engine.hardware import find_hardware
from engine.model import Model
from engine.pins import Pins
from engine.reply import ReplyJob
from engine.starter import ensure_starter
from engine.template import CHATML

log = logging.getLogger(__name__)

Steps = Generator[None, None, None]


class Engine:
    def __init__(
        self,
        inbox: SimpleQueue[Command],
        emit: Callable[[Event], None],
        settings: CacheSettings,
        cache_folder: Path,
        models_folder: Path,
    ) -> None:
        self._inbox, self._emit, self._models_folder = inbox, emit, models_folder
        self.cache = Cache(settings, cache_folder)
        self.model: Model | None = None
        self.totals = Totals()
        self._pins = Pins(emit)
        self._requests: deque[Load | Unload | Reply] = deque()  # the first one is under way
        self._request_steps: Steps | None = None
        self._idle_steps: Steps | None = None
        self._unsettled: ReplyJob | None = None
        self._quitting = False
        self._hardware = find_hardware()
        self._report()

    def run(self) -> None:
        """Until Quit."""
        while not self._quitting:
            self._take(self._inbox.get())
            while self.step():
                pass
        self.close()

    def step(self) -> bool:
        """One small piece of work. False if there was none."""
        while not self._inbox.empty():
            self._take(self._inbox.get())
        if self._requests:
            self._request_steps = self._request_steps or self._serve(self._requests[0])
            if next(self._request_steps, "done"):
                self._requests.popleft()
                self._request_steps = None
            return True
        if self._idle_steps is None or self._quitting:
            return False
        if next(self._idle_steps, "done"):
            self._idle_steps = None
        return True

    def close(self) -> None:
        """Leave the live conversation warm on disk."""
        self._abandon_idle_work()
        self._unload()
        self.cache.close()

    def _abandon_idle_work(self) -> None:
        if self._idle_steps is not None:
            self._idle_steps.close()

    def _take(self, command: Command) -> None:
        self._abandon_idle_work()
        self._idle_steps = self._idle()
        if isinstance(command, Load | Unload | Reply):
            self._requests.append(command)
        else:
            with self._guarded(command.id if isinstance(command, Plan) else ""):
                self._apply(command)

    def _apply(self, command: Plan | Measure | Pin | Forget | Configure | ClearDisk | Quit) -> None:
        match command:
            case Plan(id, path, options):
                held = self.model.info.footprint.gpu_bytes if self.model else 0
                template = loading.chat_header(Path(path)).values.get("tokenizer.chat_template", CHATML)
                self._emit(Planned(id, loading.plan(Path(path), options, held), template))
            case Measure() if self.model:
                with suppress(EngineError):  # sending will tell
                    self._emit(self.model.measure(command))
            case Pin():
                self._pins.add(command)
            case Forget(ids):
                self._forget(ids)
            case Configure(settings):
                self.cache.configure(settings)
                self._pins.retry()
                if self.model:
                    self.model.switchboard.thin()
            case ClearDisk():
                self.cache.disk.clear()
            case Quit():
                self._quitting = True
                for request in self._requests:
                    request.stop.set()

    def _serve(self, request: Load | Unload | Reply) -> Steps:
        with self._guarded(request.id):
            if request.stop.is_set():
                raise CancelledError
            if isinstance(request, Load):
                self._load(request)
            elif isinstance(request, Unload):
                self._unload()
            elif self.model is None:
                raise EngineError("No model is loaded.")
            else:
                self._unsettled = ReplyJob(self.model, request, self.totals, self._emit)
                yield from self._unsettled.run()

    @contextmanager
    def _guarded(self, id: str) -> Iterator[None]:
        """No failure goes untold, and none leaves a live sequence that cannot be trusted."""
        failure = None
        try:
            yield
        except EngineError as error:
            failure = Failed(id, str(error), refused=isinstance(error, RefusedError))
        except Exception as error:
            log.exception("The engine failed")
            failure = Failed(id, f"Unexpected error: {error!r}")
            if self.model:
                self.model.switchboard.reset()
        self._report()
        if failure:
            self._emit(failure)

    def _load(self, request: Load) -> None:
        def progress(label: str, fraction: float) -> bool:
            self._emit(Progress(request.id, label, fraction))
            return not request.stop.is_set()

        path = (
            ensure_starter(self._models_folder, progress) if request.model == STARTER else Path(request.model)
        )
        loading.chat_header(path)  # before the model in use is given up
        self._unload()
        self.model = loading.load(
            path, request, self.cache, lambda done: progress(f"Loading {path.name}", done)
        )
        self.cache.use_model(self.model.identity.model)
        self._hardware = find_hardware()
        self._report()
        self._emit(Loaded(request.id, " ".join(self.model.notes)))

    def _unload(self) -> None:
        model, self.model, self._unsettled = self.model, None, None
        if model:
            try:
                model.switchboard.park()
            finally:
                model.close()
                self._hardware = find_hardware()
                self._pins.reset()

    def _forget(self, ids: Set[str]) -> None:
        for request in self._requests:
            if request.id in ids:
                request.stop.set()
        self._pins.forget(ids)
        self.cache.forget(ids)
        if self.model:
            self.model.switchboard.forget(ids)
            self.model.prompter.tokenizer.forget()

    def _idle(self) -> Steps:
        if (model := self.model) is None:
            return
        with self._guarded(""):
            yield from self._catch_up(model)

    def _catch_up(self, model: Model) -> Iterator[None]:
        counted = model.context.evaluated_tokens
        try:
            if self._unsettled:
                yield from self._unsettled.follow_up()
                self._unsettled = None
            yield from self._pins.hold_all(model)
        finally:
            self.totals.idle_tokens += model.context.evaluated_tokens - counted

    def _report(self) -> None:
        report, live_ids = self.cache.report(), frozenset[str]()
        if self.model:
            board = self.model.switchboard
            self.totals.read_rate = board.read_rate
            report = replace(report, ram_bytes=report.ram_bytes + board.live.checkpoint_bytes)
            live_ids = board.occupant.ids if board.occupant else live_ids
        self._emit(
            Status(
                report,
                replace(self.totals),
                self._hardware,
                self.model.info if self.model else None,
                live_ids,
            )
        )
