"""The cache's figures for experts."""

from collections import deque

from PySide6.QtWidgets import QWidget

from app.control.models import Models
from app.control.worker import Worker
from app.ui.panel.chart import BARS, ReuseChart
from app.ui.panel.lines import BudgetLine, FigureLine
from app.ui.widgets import STRETCH, button, column, row
from engine.commands import ClearDisk
from engine.events import ReplyStats

_TITLES = (
    "Last reply",
    "In total",
    "Read ahead",
    "Read while idle",
    "Parks",
    "Restores",
    "Evictions from disk",
    "Checkpoints thinned",
)


class Details(QWidget):
    def __init__(self, models: Models, worker: Worker) -> None:
        super().__init__()
        self._models = models
        self._recent: deque[ReplyStats] = deque(maxlen=BARS)
        self._chart = ReuseChart()
        self.lines = {title: FigureLine(title, is_minor=True) for title in _TITLES}
        self.slots = BudgetLine("Slots")
        self.clear = button("Clear the disk cache", lambda: worker.submit(ClearDisk()), "small")
        lines = column(*self.lines.values(), spacing=3)
        self.setLayout(column(self._chart, lines, self.slots, row(self.clear, STRETCH), spacing=11))
        worker.reply_finished.connect(self._add_reply)

    def refresh(self) -> None:
        totals = self._models.status.totals
        cache = self._models.status.cache
        lines = self.lines
        self._chart.show_replies(self._recent)
        lines["Last reply"].show_value(self._last_reply())
        lines["In total"].show_value(f"{totals.reused_tokens:,} reused, {totals.read_tokens:,} read")
        lines["Read ahead"].show_count(totals.ahead_tokens)
        lines["Read while idle"].show_count(totals.idle_tokens)
        lines["Parks"].show_count(cache.counts.parks)
        lines["Restores"].show_count(cache.counts.restores)
        lines["Evictions from disk"].show_count(cache.counts.disk_evictions)
        lines["Checkpoints thinned"].show_count(cache.counts.thinned_checkpoints)
        self.slots.show_use(cache.slots, cache.settings.slots, str)
        self.clear.setEnabled(cache.disk_bytes > 0)

    def _last_reply(self) -> str:
        if not self._recent:
            return "–"
        last = self._recent[-1]
        if not last.reuse_is_known:
            return "not reported by the server"
        return f"{last.reused_tokens:,} reused, {last.read_tokens:,} read"

    def _add_reply(self, stats: ReplyStats) -> None:
        self._recent.append(stats)
        self.refresh()
