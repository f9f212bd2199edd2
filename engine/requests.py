"""The requests that have not ended. Replies go on together, and anything else has the engine to itself."""

from collections import deque
from collections.abc import Callable, Iterator

from engine.commands import Bench, Generate, Priority, Request
from engine.events import Event, Progress


class Requests:
    """They begin in the order they came."""

    def __init__(self, serve: Callable[[Request], Iterator[None]], emit: Callable[[Event], None]) -> None:
        """`serve` must end a request that is already stopped without touching the model."""
        self._serve = serve
        self._emit = emit
        self._queue: deque[Request] = deque()
        self._under_way: list[tuple[Request, Iterator[None]]] = []
        self._waiting_for: dict[str, str] = {}  # what each request was last told, by its id

    def __len__(self) -> int:
        return len(self._under_way) + len(self._queue)

    def __iter__(self) -> Iterator[Request]:
        yield from (request for request, _ in self._under_way)
        yield from self._queue

    def add(self, request: Request) -> None:
        self._queue.append(request)

    def stop_all(self) -> None:
        for request in self:
            request.stop.set()

    def step(self) -> bool:
        """Advance each request that is under way. Returns whether any has ended."""
        self._begin_next()
        ended = [request for request, steps in self._under_way if next(steps, "ended")]
        self._under_way = [each for each in self._under_way if not any(each[0] is other for other in ended)]
        for request in ended:
            self._waiting_for.pop(request.id, None)
        return bool(ended)

    def tell_of_wait(self, request: Request, ahead: Request | Priority | None) -> None:
        """Say what a request of the window's waits for, or with None that it waits no more."""
        label = "" if ahead is None else f"Waiting for {_in_words(ahead)}"
        is_from_program = isinstance(request, Generate) and request.priority is Priority.PROGRAM
        if request.id and not is_from_program and label != self._waiting_for.get(request.id, ""):
            self._waiting_for[request.id] = label
            self._emit(Progress(request.id, label or "Starting", 0))

    def _begin_next(self) -> None:
        """A request that is stopped does not wait for its turn to say so."""
        waiting: deque[Request] = deque()
        for request in self._queue:
            ahead = next((other for other, _ in self._under_way if _must_wait(request, other)), None)
            ahead = ahead or next(iter(waiting), None)
            if request.stop.is_set() or ahead is None:
                self._under_way.append((request, self._serve(request)))
            else:
                waiting.append(request)
            if not request.stop.is_set():
                self.tell_of_wait(request, ahead)
        self._queue = waiting


def _must_wait(request: Request, other: Request) -> bool:
    return not (isinstance(request, Generate) and isinstance(other, Generate))


def _in_words(ahead: Request | Priority) -> str:
    match ahead:
        case Generate(priority=Priority.PROGRAM) | Priority.PROGRAM:
            return "another program's request to the endpoint"
        case Generate() | Priority():
            return "another reply"
        case Bench():
            return "the benchmark"
    return "the model"
