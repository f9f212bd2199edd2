"""The cache panel's line about a client that rewrote its past."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from app.control.endpoint import Endpoint

_RECENT_REQUESTS = 10  # an agent sends several a minute, so the newest alone would be gone too soon


class EndpointLine(QLabel):
    """Hidden unless there is something to say."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setObjectName("muted")
        self._history = endpoint.history
        endpoint.history_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        lines = (
            f"{each.client} at {each.ended_at:%H:%M}: {each.change}, "
            f"so {each.usage.read_tokens:,} tokens were read."
            for each in self._history.requests[:_RECENT_REQUESTS]
            if each.change and each.usage
        )
        self.setText(next(lines, ""))
        self.setVisible(bool(self.text()))
