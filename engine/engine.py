"""The loop that owns the model and the cache.

Work is done in small steps, and commands are looked at between them. Loads and replies wait their
turn, Unload and Quit stop whatever is ahead of them, and every other command takes effect at once.
Any command displaces idle work, which starts over when nothing else is left.
"""

import logging
from collections.abc import Callable, Iterator, Set
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from cache.cache import Cache
from cache.settings import CacheSettings
from engine import commands
from engine.chat import STARTER, Remote
from engine.commands import Bench, Command, Generate, Load, Priority, Request, Unload
from engine.errors import CancelledError, EngineError, TemplateError
from engine.events import Done, Event, Failed, Loaded, ModelInfo, Progress, Status, Totals
from engine.jobs.ahead import PreviewJob
from engine.jobs.bench import BenchJob
from engine.jobs.follow_up import FollowUp
from engine.jobs.pins import Pins
from engine.jobs.reply import ReplyJob
from engine.loading.hardware import find_hardware
from engine.loading.load import load_model
from engine.loading.planner import Planner, chat_header
from engine.loading.previews import PlanPreviews
from engine.model import Model
from engine.requests import Requests, Steps
from engine.sources.starter import ensure_starter

log = logging.getLogger(__name__)

# A program's next request tends to follow at once, and should not find a step of idle work begun.
_GRACE_SECONDS = 0.03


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
        self._remote: Remote | None = None  # in use in place of a model
        self._load_id = ""  # of the Load that brought the one or the other
        self.totals = Totals()
        self._pins = Pins(emit)
        self._planner = Planner(models_folder / "plans.json")
        self._plan_previews = PlanPreviews(self._planner, emit)
        self._requests = Requests(self._serve, emit)
        self._idle_steps: Steps | None = None
        self._follow_up: FollowUp | None = None
        self._preview: PreviewJob | None = None
        self._status: Status | None = None
        self._quitting = self._served_endpoint = False
        self._has_told_of_template = False
        self._is_disk_cleared = False  # between two models; a loaded one's switchboard knows
        self._hardware = find_hardware()
        self._report()

    def run(self) -> None:
        """Until Quit."""
        with closing(self.cache):  # even if the engine dies, or a paused writer would keep the process alive
            while not self._quitting:
                self._take(self._inbox.get())
                while self.step():
                    if self._served_endpoint and not self._requests:
                        self._served_endpoint = False
                        with suppress(Empty):
                            self._take(self._inbox.get(timeout=_GRACE_SECONDS))
            self.close()

    def step(self) -> bool:
        """One small piece of work. False if there was none."""
        while not self._inbox.empty():
            self._take(self._inbox.get())
        if self._requests:
            self._requests.step()
            return True
        if self._idle_steps is None or self._quitting:
            return False
        if next(self._idle_steps, "done"):
            self._idle_steps = None
        return True

    def close(self) -> None:
        """Leave the live conversation warm on disk."""
        self._abandon_idle_work()
        self._plan_previews.close()
        self._unload()
        self.cache.close()

    def _abandon_idle_work(self) -> None:
        if self._idle_steps is not None:
            self._idle_steps.close()

    def _take(self, command: Command) -> None:
        if isinstance(command, commands.Plan):  # it has a thread of its own, and displaces nothing
            with self._guarded(command.id, may_change_live=False):
                held_bytes = self.model.info.footprint.card_bytes if self.model else ()
                self._plan_previews.submit(command, held_bytes)
            return
        self._abandon_idle_work()
        self._idle_steps = self._idle()
        if isinstance(command, Request):
            self._enqueue(command)
            return
        id = command.id if isinstance(command, commands.ClearDisk) else ""
        with self._guarded(id, may_change_live=isinstance(command, commands.Forget | commands.Configure)):
            self._apply(command)

    def _enqueue(self, request: Request) -> None:
        if isinstance(request, Unload):
            self._requests.stop_all()
        if self._quitting:
            request.stop.set()
        self._requests.add(request)

    def _apply(self, command: Command) -> None:
        match command:
            case commands.Estimate() if self.model:
                self._take_preview(self.model, command)
            case commands.Pin():
                self._pins.add(command)
                self._pins.drop_earlier_text(command, self.cache, self.model)
            case commands.Forget(ids):
                self._forget(ids)
            case commands.Configure(settings):
                self.cache.configure(settings)
                self._pins.retry()
                if self.model:
                    self.model.context.pages.reserve(())
                    self.model.switchboard.thin()
            case commands.ClearDisk(id):
                self._clear_disk(id)
            case commands.Quit():
                self._quitting = True
                self._requests.stop_all()

    def _clear_disk(self, id: str) -> None:
        self.cache.disk.clear()
        self._is_disk_cleared = True
        if self.model:
            self.model.switchboard.is_disk_cleared = True
        if id:
            self.cache.flush()
            self._report()
            self._emit(Done(id))

    def _take_preview(self, model: Model, request: commands.Estimate) -> None:
        self._preview = None
        with suppress(EngineError):  # sending will tell
            job = PreviewJob(model, request, self._emit)
            self._preview = job if request.read_ahead else None
            if job.is_drafting and self._follow_up:
                self._follow_up = replace(self._follow_up, wants_title=False)

    def _serve(self, request: Request) -> Steps:
        with self._guarded(request.id, is_request=True):
            if isinstance(request, Load) and self._remote:
                self._unload()  # even if the load comes to nothing: the user has turned away from the server
            if request.stop.is_set():
                raise CancelledError
            if isinstance(request, Load):
                self._load(request)
            elif isinstance(request, Unload):
                self._unload()
                self._report()
                self._emit(Done(request.id))
            elif request.load_id not in ("", self._load_id):
                raise EngineError("The model that this was meant for is not loaded.")
            elif isinstance(request, Bench):
                yield from self._bench(request)
            elif self._remote:
                yield from self._reply_remotely(self._remote, request)
            elif self.model is None:
                raise EngineError("No model is loaded.")
            else:
                yield from self._reply(self.model, request)

    def _reply_remotely(self, remote: Remote, request: Generate) -> Steps:
        if not request.load_id:
            raise EngineError("A remote model is in use. The endpoint serves local models only.")
        from engine.remote import RemoteReply  # its client takes half a second to import

        finished = yield from RemoteReply(remote, request, self.totals, self._emit).run()
        self._report()
        self._emit(finished)

    def _bench(self, request: Bench) -> Steps:
        if self.model is None:
            raise EngineError("No model is loaded on this computer.")
        self._emit((yield from BenchJob(self.model, request, self._emit).run()))

    def _reply(self, model: Model, request: Generate) -> Steps:
        job = ReplyJob(model, request, self.totals, self._emit)
        if request.pin and request.pin.id not in self._pins:
            self._pins.check(model, request.pin)
        if request.priority is Priority.PERSON:
            self._preview = None
        self.cache.pause_writes(True)
        try:
            finished = yield from job.run()
        finally:
            self.cache.pause_writes(False)
        self._follow_up, self._served_endpoint = job.follow_up(), request.priority is Priority.PROGRAM
        if request.pin and not request.stop.is_set():
            yield from self._hold_pin(model, request.pin, request)
        self._report()  # first, so that whoever hears of the end has the figures
        self._emit(finished)

    def _hold_pin(self, model: Model, pin: commands.Pin, request: Generate) -> Steps:
        """If the request is stopped meanwhile, idle work finishes the pin."""
        if pin.id not in self._pins:
            self._pins.add(pin)
        with closing(self._pins.hold(model, pin.id)) as steps:
            for _ in steps:
                yield
                if request.stop.is_set():
                    return

    @contextmanager
    def _guarded(self, id: str, may_change_live: bool = True, is_request: bool = False) -> Iterator[None]:
        """No failure goes untold, and none leaves a live sequence that cannot be trusted.

        A command that is not a request may have arrived in the middle of one.
        """
        failure = None
        try:
            yield
        except EngineError as error:
            failure = Failed.of(id, error)
        except Exception as error:
            log.exception("The engine failed")
            failure = Failed.of(id, error)
            if may_change_live and self.model:
                if not is_request:  # or the request under way would go on from an empty context
                    self._requests.fail_under_way(EngineError(failure.message))
                self._follow_up = self._preview = None
                self.model.switchboard.reset()
        self._report()
        if failure and (failure.id or failure.message):
            self._emit(failure)

    def _load(self, request: Load) -> None:
        if request.remote:
            self._unload()
            self._remote = request.remote
        else:
            self._load_file(request)
        self._load_id = request.id
        self._report()
        self._emit(Loaded(request.id, " ".join(self.model.notes) if self.model else ""))

    def _load_file(self, request: Load) -> None:
        def progress(label: str, fraction: float) -> bool:
            self._emit(Progress(request.id, label, fraction))
            return not request.stop.is_set()

        path = (
            ensure_starter(self._models_folder, progress) if request.model == STARTER else Path(request.model)
        )
        chat_header(path)  # before the model in use is given up
        self._unload()
        self.model = load_model(
            path, request, self._planner, self.cache, lambda done: progress(f"Loading {path.name}", done)
        )
        self.cache.use_model(self.model.identity.model)
        self.model.switchboard.is_disk_cleared = self._is_disk_cleared
        self._has_told_of_template = False
        self._hardware = find_hardware()

    def _unload(self) -> None:
        self._remote = None
        self._load_id = ""
        model, self.model, self._follow_up, self._preview = self.model, None, None, None
        if model:
            self._is_disk_cleared = model.switchboard.is_disk_cleared
            try:
                model.switchboard.park()
                self.cache.write_back()
            finally:
                model.close()
                self._hardware = find_hardware()
                self._pins.reset()

    def _forget(self, ids: Set[str]) -> None:
        for request in self._requests:
            turns = request.chat.messages if isinstance(request, Generate) else ()
            if request.id in ids or any(turn.id in ids for turn in turns):
                request.stop.set()
        if self._preview and self._preview.holds_any(ids):
            self._preview = None
        self._pins.forget(ids)
        self.cache.forget(ids)
        if self.model:
            self.model.switchboard.forget(ids)
            self.model.prompter.forget()

    def _idle(self) -> Steps:
        if (model := self.model) is None:
            return
        with self._guarded(""):
            counted = model.context.evaluated_tokens
            try:
                if self._follow_up:
                    yield from self._follow_up_on(model, self._follow_up)
                    self._follow_up = None
                yield from self._pins.hold_all(model)
            finally:
                self.totals.idle_tokens += model.context.evaluated_tokens - counted
            if self._preview:
                self._report()
                with suppress(EngineError):  # sending will tell
                    yield from self._preview.read_ahead()
                self._preview = None

    def _follow_up_on(self, model: Model, follow_up: FollowUp) -> Steps:
        """A failure is told, and keeps no other idle work from being done."""
        try:
            yield from follow_up.run(model, self._emit)
        except TemplateError as error:
            if not self._has_told_of_template:
                self._has_told_of_template = True
                self._emit(Failed("", f"A chat cannot be made ready for its next message. {error}"))
        except EngineError as error:
            self._emit(Failed("", str(error)))

    def _report(self) -> None:
        status = Status(self.cache.report(), replace(self.totals), self._hardware, load_id=self._load_id)
        if self.model:
            board = self.model.switchboard
            status = replace(
                status,
                cache=replace(status.cache, ram_bytes=status.cache.ram_bytes + board.live.checkpoint_bytes),
                totals=replace(self.totals, read_rate=board.read_rate),
                model=self.model.info,
                live_ids=board.occupant.ids if board.occupant else frozenset(),
            )
        elif remote := self._remote:
            status = replace(status, model=ModelInfo(remote.model, remote.host, is_remote=True))
        if status != self._status:
            self._status = status
            self._emit(status)
