"""The list of the endpoint's recent requests."""

from app.api.history import PastRequest
from app.control.endpoint import Endpoint
from app.ui.rows import Row, RowList


class RequestList(RowList):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__("Recent requests")
        self._history = endpoint.history
        endpoint.history_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        rows = list(map(_row_of, self._history.requests))
        self.set_rows(rows or [Row("heading", "No program has sent a request yet")])


def _row_of(request: PastRequest) -> Row:
    id = request.ended_at.isoformat()
    time = f"{request.ended_at:%H:%M:%S}"
    usage = request.usage
    if usage is None:
        return Row("request", f"{request.client} got no answer", id, request.problem, time)
    percent = 100 * usage.cached_tokens // max(1, usage.prompt_tokens)
    tokens = (
        f"{usage.cached_tokens:,} tokens reused, {usage.read_tokens:,} read, {usage.written_tokens:,} written"
    )
    detail = f"{request.change}. {tokens}" if request.change else tokens
    return Row("request", f"{request.client} reused {percent}%", id, detail, time)
