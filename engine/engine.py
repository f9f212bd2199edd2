"""The loop that owns the model and the cache.

Work is done in small steps, and commands are looked at between them. Replies go to the model's scheduler,
which writes them together. A load or a benchmark waits for the requests before it, Unload and Quit stop
those, and every other command takes effect at once. Any command makes idle work start over.
"""

import logging
from collections.abc import Callable, Generator, Iterator, Set
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from cache.cache import Cache
from cache.settings import CacheSettings
from engine import commands
from engine.chat import STARTER, Remote
from engine.commands import Bench, Command, Generate, Load, Priority, Request, Unload
from engine.errors import CancelledError, EngineError
from engine.events import Accepted, Counted, Done, Event, Failed, Loaded, ModelInfo, Progress, Status, Totals
from engine.jobs.bench import BenchJob
from engine.jobs.idle import IdleWork
from engine.jobs.pins import Pins
from engine.jobs.predict import PredictJob
from engine.jobs.reply import ReplyJob
from engine.loading.hardware import find_hardware
from engine.loading.load import load_model
from engine.loading.planner import Planner, chat_header
from engine.loading.previews import PlanPreviews
from engine.model import Model
from engine.observer import Observer
from engine.requests import Requests
from engine.scheduling.courtesy import GRACE_SECONDS
from engine.scheduling.job import Job
from engine.sources.starter import ensure_starter

log = logging.getLogger(__name__)

_REMOTE_POLL_SECONDS = 0.005


class Engine:
    def __init__(
        self,
        inbox: SimpleQueue[Command],
        emit: Callable[[Event], None],
        settings: CacheSettings,
        cache_folder: Path,
        models_folder: Path,
        observer: Observer | None = None,
    ) -> None:
        self._inbox = inbox
        self._emit = emit
        self._models_folder = models_folder
        self._observer = observer or Observer()
        self.cache = Cache(settings, cache_folder)
        self.model: Model | None = None
        self._remote: Remote | None = None  # in use in place of a model
        self._load_id = ""  # of the Load that brought the one or the other
        self.totals = Totals()
        self._pins = Pins(emit)
        self._planner = Planner(models_folder / "plans.json")
        self._plan_previews = PlanPreviews(self._planner, emit)
        self._requests = Requests(self._serve, emit)
        self._idle_work: IdleWork | None = None  # there is some for as long as there is a model
        self._idle_steps: Generator[None, None, None] | None = None
        self._rest_seconds = 0.0  # for so long after this step, only a command is worth waking for
        self._status: Status | None = None
        self._is_quitting = False
        self._is_disk_cleared = False  # between two models; a loaded one's pool knows
        self._hardware = find_hardware()
        self._report()

    def run(self) -> None:
        """Until Quit."""
        with closing(self.cache):  # even if the engine dies, or a paused writer would keep the process alive
            while not self._is_quitting:
                self._take(self._inbox.get())
                while self.step():
                    if self._rest_seconds:
                        with suppress(Empty):
                            self._take(self._inbox.get(timeout=self._rest_seconds))
            self.close()

    def step(self) -> bool:
        """One small piece of work. False if there was none."""
        self._rest_seconds = 0
        while not self._inbox.empty():
            self._take(self._inbox.get())
        has_work = bool(self._requests or self._idle_steps)
        has_any_ended = self._requests.step()
        if has_any_ended:
            self._restart_idle_work()
            return True
        if self._idle_steps and next(self._idle_steps, "done"):
            self._idle_steps = None
        if self.model:
            self.model.scheduler.step()
        elif self._remote and self._requests:
            self._rest_seconds = _REMOTE_POLL_SECONDS
        return has_work

    def close(self) -> None:
        """Leave the resident conversations warm on disk."""
        self._requests.stop_all()
        while self._requests:
            self.step()
        self._plan_previews.close()
        self._unload()
        self.cache.close()

    # Commands

    def _take(self, command: Command) -> None:
        if isinstance(command, commands.Plan):  # it has a thread of its own, and displaces nothing
            with self._guarded(command.id):
                held_bytes = self.model.info.footprint.card_bytes if self.model else ()
                self._plan_previews.submit(command, held_bytes)
            return
        if isinstance(command, commands.Count):  # it reads nothing, so it displaces nothing either
            with self._guarded(command.id):
                self._count(command)
            return
        self._restart_idle_work()
        if isinstance(command, Request):
            self._enqueue(command)
            return
        id = command.id if isinstance(command, commands.ClearDisk) else ""
        with self._guarded(id, may_touch_memory=isinstance(command, commands.Forget | commands.Configure)):
            self._apply(command)

    def _enqueue(self, request: Request) -> None:
        if isinstance(request, Unload):
            self._requests.stop_all()
        if self._is_quitting:
            request.stop.set()
        if self._idle_work and isinstance(request, Generate) and request.priority is Priority.PERSON:
            self._idle_work.drop_draft()
        self._requests.add(request)

    def _apply(self, command: Command) -> None:
        match command:
            case commands.Estimate() if self._idle_work:
                self._idle_work.estimate(command)
            case commands.Pin():
                self._pins.add(command)
                self._pins.drop_earlier_text(command, self.cache, self.model)
            case commands.Forget(ids):
                self._forget(ids)
            case commands.Configure(settings):
                self.cache.configure(settings)
                self._pins.retry()
                if self.model:
                    self.model.pool.checkpoints.thin_all()
            case commands.ClearDisk(id):
                self._clear_disk(id)
            case commands.Quit():
                self._is_quitting = True
                self._requests.stop_all()

    def _count(self, command: commands.Count) -> None:
        if self.model is None:
            raise EngineError("No model is loaded on this computer.")
        self._emit(Counted(command.id, len(self.model.prompter.build(command.chat).symbols)))

    def _clear_disk(self, id: str) -> None:
        self.cache.disk.clear()
        self._is_disk_cleared = True
        if self.model:
            self.model.pool.keep_off_disk()
        if id:
            self.cache.flush()
            self._report()
            self._emit(Done(id))

    def _forget(self, ids: Set[str]) -> None:
        for request in self._requests:
            if request.id in ids or (isinstance(request, Generate) and request.rests_on(ids)):
                request.stop.set()
        if self.model:
            self.model.scheduler.end_stopped()  # first, since a reply that ends may be parked
        self._pins.forget(ids)
        self.cache.forget(ids)
        if self.model and self._idle_work:
            self._idle_work.forget(ids)
            self.model.pool.forget(ids)
            self.model.prompter.forget()

    # Requests

    def _serve(self, request: Request) -> Iterator[None]:
        with self._guarded(request.id):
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
            elif isinstance(request, commands.Predict):
                yield from self._predict(request)
            elif self._remote:
                yield from self._reply_remotely(self._remote, request)
            elif self.model is None:
                raise EngineError("No model is loaded.")
            else:
                yield from self._reply(self.model, request)

    def _reply_remotely(self, remote: Remote, request: Generate) -> Iterator[None]:
        if not request.load_id:
            raise EngineError("A remote model is in use. The endpoint serves local models only.")
        from engine.remote import RemoteReply  # its client takes half a second to import

        finished = yield from RemoteReply(remote, request, self.totals, self._emit).run()
        self._report()
        self._emit(finished)

    def _bench(self, request: Bench) -> Iterator[None]:
        if self.model is None:
            raise EngineError("No model is loaded on this computer.")
        self._stop_idle_work()
        self._emit((yield from BenchJob(self.model, request, self._emit).run()))

    def _predict(self, request: commands.Predict) -> Iterator[None]:
        if self.model is None:
            raise EngineError("Only a model on this computer tells what else it considered.")
        steps = PredictJob(self.model, request, self._emit).run()
        self._emit(
            (yield from self.model.scheduler.run(Job(request.id, request.priority, steps, request.stop)))
        )

    def _reply(self, model: Model, request: Generate) -> Iterator[None]:
        reply = ReplyJob(model, request, self.totals, self._emit)
        if request.pin and request.pin.id not in self._pins:
            self._pins.check(model, request.pin)
        self._emit(Accepted(request.id, reply.prompt_tokens))
        job = Job(request.id, request.priority, reply.run(), request.stop)
        was_running = False
        for _ in model.scheduler.run(job):
            if job.is_running != was_running:  # its chat has become resident, or may have ceased to be
                was_running = job.is_running
                self._report()
            self._requests.tell_of_wait(request, job.held_up_by)
            yield
        if self._idle_work and (follow_up := reply.follow_up()):
            self._idle_work.add_follow_up(follow_up)
        if request.pin and not request.stop.is_set():
            yield from self._hold_pin(model, request.pin, request)
        self._report()  # first, so that whoever hears of the end has the figures
        self._emit(job.result)
        if request.priority is Priority.PROGRAM and len(self._requests) == 1:
            self._rest_seconds = GRACE_SECONDS

    def _hold_pin(self, model: Model, pin: commands.Pin, request: Generate) -> Iterator[None]:
        """If the request is stopped meanwhile, idle work finishes the pin."""
        if pin.id not in self._pins:
            self._pins.add(pin)
        job = Job(request.id, request.priority, self._pins.hold(model, pin.id), request.stop)
        with suppress(CancelledError):
            yield from model.scheduler.run(job)

    @contextmanager
    def _guarded(self, id: str, may_touch_memory: bool = False) -> Iterator[None]:
        """No failure goes untold, and none leaves a sequence that cannot be trusted.

        The scheduler sees to the second for its jobs.
        """
        failure = None
        try:
            yield
        except EngineError as error:
            failure = Failed.of(id, error)
        except Exception as error:
            log.exception("The engine failed")
            failure = Failed.of(id, error)
            if may_touch_memory and self.model:
                self.model.pool.residents.reset()
        self._report()
        if failure and (failure.id or failure.message):
            self._emit(failure)

    # Models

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
            path,
            request,
            self._planner,
            self.cache,
            self._observer,
            lambda done: progress(f"Loading {path.name}", done),
        )
        self.cache.use_model(self.model.identity.model)
        self.model.pool.is_disk_cleared = self._is_disk_cleared
        self._idle_work = IdleWork(self.model, self._pins, self.totals, self._emit)
        self._hardware = find_hardware()

    def _unload(self) -> None:
        self._stop_idle_work()
        self._idle_work = None
        self._remote = None
        self._load_id = ""
        model = self.model
        self.model = None
        if model:
            self._is_disk_cleared = model.pool.is_disk_cleared
            try:
                model.pool.park_all()
                self.cache.write_back()
            finally:
                model.close()
                self._hardware = find_hardware()
                self._pins.reset()

    # Idle work and the status

    def _restart_idle_work(self) -> None:
        self._stop_idle_work()
        self._idle_steps = self._idle()

    def _stop_idle_work(self) -> None:
        if self._idle_steps:
            self._idle_steps.close()
            self._idle_steps = None

    def _idle(self) -> Generator[None, None, None]:
        is_beside_replies = all(isinstance(request, Generate) for request in self._requests)
        if self._idle_work and is_beside_replies and not self._is_quitting:
            with self._guarded(""):
                yield from self._idle_work.run(is_alone=not self._requests, report=self._report)

    def _report(self) -> None:
        status = Status(self.cache.report(), replace(self.totals), self._hardware, load_id=self._load_id)
        if self.model:
            pool = self.model.pool
            status = replace(
                status,
                cache=replace(status.cache, ram_bytes=status.cache.ram_bytes + pool.residents.ram_bytes),
                totals=replace(self.totals, read_rate=self.model.decoder.read_rate.overall),
                model=self.model.info,
                live_ids=frozenset().union(*(owner.ids for owner in pool.owners)),
            )
        elif remote := self._remote:
            status = replace(status, model=ModelInfo(remote.model, remote.host, is_remote=True))
        if status != self._status:
            self._status = status
            self._emit(status)
