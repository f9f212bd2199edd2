"""The recent requests, with what each reused. They are kept in RAM alone."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from app.api.completion import Usage
from app.api.rewrites import Fingerprint, explain_rewrite

MAX_REQUESTS = 50
_MAX_PROBLEM_CHARACTERS = 300


@dataclass(frozen=True)
class PastRequest:
    client: str  # as it names itself
    usage: Usage | None = None  # None if it got no answer
    change: str = ""  # what the client had rewritten
    problem: str = ""  # why it got no answer
    ended_at: datetime = field(default_factory=datetime.now)


class History:
    """The endpoint's thread adds to it. Any thread may read `requests` and `refusal`."""

    def __init__(self, on_changed: Callable[[], None] = lambda: None) -> None:
        self.requests: tuple[PastRequest, ...] = ()  # the newest first
        self.refusal = ""  # the latest of an origin or a host, which a browser hides from its user
        self._fingerprints: deque[Fingerprint] = deque(maxlen=MAX_REQUESTS)
        self._on_changed = on_changed

    def add_answered(self, client: str, fingerprint: Fingerprint) -> None:
        change = explain_rewrite(fingerprint, self._fingerprints)
        self._fingerprints.appendleft(fingerprint)
        self._add(PastRequest(client, fingerprint.usage, change))

    def add_failed(self, client: str, problem: str) -> None:
        self._add(PastRequest(client, problem=problem[:_MAX_PROBLEM_CHARACTERS]))

    def note_refusal(self, message: str) -> None:
        self.refusal = message[:_MAX_PROBLEM_CHARACTERS]
        self._on_changed()

    def _add(self, request: PastRequest) -> None:
        self.requests = (request, *self.requests[: MAX_REQUESTS - 1])
        self._on_changed()
