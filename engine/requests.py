"""The requests that wait their turn at the model."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress

from engine.commands import Bench, Generate, Priority, Request
from engine.errors import EngineError
from engine.events import Event, Progress

Steps = Generator[None, None, None]


class Requests:
    """In the order they came, except that the window's go ahead of the endpoint's that have not begun."""

    def __init__(self, serve: Callable[[Request], Steps], emit: Callable[[Event], None]) -> None:
        """`serve` must end a request that is already stopped without touching the model."""
        self._serve = serve
        self._emit = emit
        self._urgent: deque[Request] = deque()
        self._patient: deque[Request] = deque()
        self._under_way: tuple[Request, Steps] | None = None
        self._told_to_wait: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._under_way or self._urgent or self._patient)

    def __iter__(self) -> Iterator[Request]:
        if self._under_way:
            yield self._under_way[0]
        yield from (*self._urgent, *self._patient)

    def add(self, request: Request) -> None:
        if isinstance(request, Generate) and request.priority is Priority.PROGRAM:
            self._patient.append(request)
            return
        self._urgent.append(request)
        if self._under_way:
            self._tell_to_wait(request, self._under_way[0])

    def stop_all(self) -> None:
        for request in self:
            request.stop.set()

    def step(self) -> None:
        _, steps = self._under_way or self._begin_next()
        if next(steps, "done"):
            self._under_way = None
        self._end_stopped()

    def fail_under_way(self, error: EngineError) -> None:
        if self._under_way:
            _, steps = self._under_way
            self._under_way = None
            with suppress(StopIteration):
                steps.throw(error)

    def _begin_next(self) -> tuple[Request, Steps]:
        request = (self._urgent or self._patient).popleft()
        if request.id in self._told_to_wait:
            self._told_to_wait.remove(request.id)
            self._emit(Progress(request.id, "Starting", 0))
        for waiting in self._urgent:
            self._tell_to_wait(waiting, request)
        self._under_way = request, self._serve(request)
        return self._under_way

    def _end_stopped(self) -> None:
        """A request of the window's that is stopped does not wait for its turn to say so."""
        for request in [request for request in self._urgent if request.stop.is_set()]:
            self._urgent.remove(request)
            self._told_to_wait.discard(request.id)
            for _ in self._serve(request):
                pass

    def _tell_to_wait(self, request: Request, ahead: Request) -> None:
        if request.id:
            self._told_to_wait.add(request.id)
            self._emit(Progress(request.id, f"Waiting for {_in_words(ahead)}", 0))


def _in_words(request: Request) -> str:
    match request:
        case Generate(priority=Priority.PROGRAM):
            return "another program's request to the endpoint"
        case Generate():
            return "another chat's reply"
        case Bench():
            return "the benchmark"
    return "the model"
