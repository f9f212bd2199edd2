"""What sending the draft would cost: how full the context is, and how long the wait."""

from PySide6.QtWidgets import QWidget

from app.control.drafts import Drafts
from app.control.models import Models
from app.ui.widgets import ElidedLabel, Meter, row, set_flag
from app.ui.wording import duration
from engine.events import Estimated

_NOTICEABLE_SECONDS = 0.5
_NOTICEABLE_TOKENS = 200


class CostNote(QWidget):
    def __init__(self, drafts: Drafts, models: Models) -> None:
        super().__init__()
        self._drafts = drafts
        self._models = models
        self.meter = Meter("Context used")
        self.meter.setFixedWidth(44)
        self._text = ElidedLabel(style="muted")
        self.setLayout(row(self.meter, self._text, spacing=8))

    @property
    def estimate(self) -> Estimated | None:
        """None unless a model on this computer has given one."""
        info = self._models.info
        return self._drafts.cost if info and not info.is_remote else None

    def text(self) -> str:
        return self._text.text()

    def refresh(self, is_busy: bool) -> None:
        cost = self.estimate
        self.meter.setVisible(cost is not None)
        if cost and self._models.info:
            self.meter.fill(cost.tokens, self._models.info.context_tokens)
            set_flag(self.meter, "over", not cost.fits)
        notes = (self._in_words(is_busy), self._drafts.lookup.indexing.progress)
        text = " · ".join(filter(None, notes))
        self._text.setText("Reading the files…" if self._drafts.files_pending else text)

    def _in_words(self, is_busy: bool) -> str:
        cost = self._drafts.cost
        if self._models.remote_host:
            return "This chat leaves your computer when you send"
        if cost is None or self._models.info is None:
            return ""
        size = f"{cost.tokens:,} of {self._models.info.context_tokens:,} tokens"
        if not cost.fits:
            return f"{size} · too long to send"
        if self._drafts.lookup.has_files:
            size += ", before passages"
        wait = "" if is_busy else self._wait(cost.unread_tokens)
        left_out = "oldest turns left out" if cost.leaves_out else ""
        return " · ".join(filter(None, (size, wait, left_out)))

    def _wait(self, tokens: int) -> str:
        """Empty if nobody would notice it."""
        rate = self._models.status.totals.read_rate
        if not rate:
            return f"{tokens:,} to read" if tokens >= _NOTICEABLE_TOKENS else ""
        seconds = tokens / rate
        return f"{tokens:,} to read, about {duration(seconds)}" if seconds >= _NOTICEABLE_SECONDS else ""
