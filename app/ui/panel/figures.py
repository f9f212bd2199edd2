"""What the cache holds and has done."""

from collections import deque

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from app.control.models import Models
from app.control.worker import Worker
from app.ui.panel.chart import BARS, ReuseChart
from app.ui.widgets import STRETCH, Meter, button, column, frame, label, row, scrolling
from app.ui.wording import duration
from cache.report import SkipReason, size_text
from cache.settings import MIB
from engine.commands import ClearDisk
from engine.events import ReplyStats

_COUNTS = ("Parks", "Restores", "Evictions", "Evictions from disk", "Checkpoints thinned", "Skipped parks")
_TOKENS = ("Last reply", "In total", "Read ahead", "Read while idle", "Time saved")


class Figures(QWidget):
    def __init__(self, models: Models, worker: Worker) -> None:
        super().__init__()
        self._models = models
        self._recent: deque[ReplyStats] = deque(maxlen=BARS)
        self.values: dict[str, QLabel] = {}
        self._lines: dict[str, QWidget] = {}
        self._meters = {name: Meter(f"{name} used") for name in ("RAM", "Slots", "Disk")}
        self._share = label("", "figure")
        self._chart = ReuseChart()
        self._disk_problem = label("", "problem", wrap=True)
        self.latest = label("", "muted", wrap=True)
        self.clear = button("Clear the disk cache", lambda: worker.submit(ClearDisk()))
        caption = label("of prompt tokens reused", "muted")
        caption.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        sections = column(
            row(self._share, caption, STRETCH),
            self._chart,
            column(*map(self._line, _TOKENS), spacing=3),
            column(
                *(column(self._line(name), meter, spacing=3) for name, meter in self._meters.items()),
                spacing=7,
            ),
            self._disk_problem,
            column(
                *map(self._line, _COUNTS),
                *(self._line(reason, indent=12) for reason in SkipReason),
                spacing=3,
            ),
            self.latest,
            row(self.clear, STRETCH),
            STRETCH,
            spacing=11,
            margins=(8, 8),
        )
        self.setLayout(column(scrolling(sections)))
        worker.reply_finished.connect(self._add_reply)

    def refresh(self) -> None:
        status = self._models.status
        cache = status.cache
        totals = status.totals
        counts = cache.counts
        budget = cache.settings
        prompt_tokens = totals.reused_tokens + totals.ahead_tokens + totals.read_tokens
        last = self._recent[-1] if self._recent else None
        self._share.setText(f"{100 * totals.reused_tokens // prompt_tokens}%" if prompt_tokens else "–")
        self._chart.show_replies(self._recent)
        for name, used, limit in (
            ("RAM", cache.ram_bytes, budget.ram_mib * MIB),
            ("Slots", cache.slots, budget.slots),
            ("Disk", cache.disk_bytes, budget.disk_mib * MIB),
        ):
            words = str if name == "Slots" else size_text
            self._meters[name].fill(used, limit)
            self._set(name, f"{words(used)} of {words(limit)}" if limit else "off")
        self._set("Last reply", f"{last.reused_tokens:,} reused, {last.read_tokens:,} read" if last else "–")
        if last and not last.reuse_is_known:
            self._set("Last reply", "not reported by the server")
        self._set("In total", f"{totals.reused_tokens:,} reused, {totals.read_tokens:,} read")
        self._set("Read ahead", f"{totals.ahead_tokens:,}")
        self._set("Read while idle", f"{totals.idle_tokens:,}")
        self._set("Time saved", f"about {duration(totals.saved_seconds)}" if totals.saved_seconds else "–")
        self._set("Parks", f"{counts.parks:,}")
        self._set("Restores", f"{counts.restores:,}")
        self._set("Evictions", f"{counts.evictions:,}")
        self._set("Skipped parks", f"{counts.skipped_parks.total():,}")
        rare = {
            "Evictions from disk": counts.disk_evictions,
            "Checkpoints thinned": counts.thinned_checkpoints,
        }
        for name, count in (rare | {reason: counts.skipped_parks[reason] for reason in SkipReason}).items():
            self._set(name, f"{count:,}" if count else "")
        self._disk_problem.setText(cache.disk_problem)
        self._disk_problem.setVisible(bool(cache.disk_problem))
        self.latest.setText("\n".join(cache.notes[:2]))
        self.latest.setVisible(bool(cache.notes))
        self.clear.setEnabled(cache.disk_bytes > 0)

    def _line(self, name: str, indent: int = 0) -> QWidget:
        title = label(name, "muted")
        self.values[name] = label()
        title.setIndent(indent)
        self._lines[name] = frame("clear", row(title, STRETCH, self.values[name]))
        return self._lines[name]

    def _set(self, name: str, text: str) -> None:
        self.values[name].setText(text)
        self._lines[name].setVisible(bool(text))

    def _add_reply(self, stats: ReplyStats) -> None:
        self._recent.append(stats)
        self.refresh()
