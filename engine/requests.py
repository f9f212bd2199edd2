"""The requests that wait their turn at the model."""

from collections import deque
from collections.abc import Callable, Iterator

from engine.commands import Bench, Load, Reply, Unload

Request = Load | Unload | Bench | Reply


class Requests:
    """In the order they came, except that the window's go ahead of the endpoint's that have not begun."""

    def __init__(self) -> None:
        self._urgent: deque[Request] = deque()
        self._patient: deque[Request] = deque()
        self._under_way: tuple[Request, Iterator[None]] | None = None

    def __bool__(self) -> bool:
        return bool(self._under_way or self._urgent or self._patient)

    def __iter__(self) -> Iterator[Request]:
        if self._under_way:
            yield self._under_way[0]
        yield from (*self._urgent, *self._patient)

    def add(self, request: Request) -> None:
        is_patient = isinstance(request, Reply) and request.from_endpoint
        (self._patient if is_patient else self._urgent).append(request)

    def step(self, serve: Callable[[Request], Iterator[None]]) -> None:
        if self._under_way is None:
            request = (self._urgent or self._patient).popleft()
            self._under_way = request, serve(request)
        if next(self._under_way[1], "done"):
            self._under_way = None
