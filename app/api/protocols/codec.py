"""What a protocol has to provide: a completion from a request, and an answer from the core's events."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from app.api.completion import Completion
from app.api.core import ChoiceEvent
from app.api.errors import ApiError

Json = dict[str, Any]
Chunk = Json | str  # of a stream: an event's data, or a line as it is sent


class Encoder(Protocol):
    """For one request. It is fed every event, whether the answer is streamed or whole."""

    def feed(self, choice: int, event: ChoiceEvent) -> Iterable[Chunk]: ...

    def end(self) -> Iterable[Chunk]: ...

    def fail(self, error: ApiError) -> Iterable[Chunk]: ...

    def keep_alive(self) -> Chunk: ...

    def whole(self) -> Json: ...


@dataclass(frozen=True)
class Decoded:
    completion: Completion
    encoder: Encoder
    is_streamed: bool
    streams_overflow: bool = False  # its clients recognise an overflow only inside a stream


# The model's name is asked for late, since a request may arrive while its model is being loaded.
ModelName = Callable[[], str]
Codec = Callable[[bytes, ModelName], Decoded]
