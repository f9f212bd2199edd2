"""What the cache has saved, in a few explained figures, with the rest under Details."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.control.models import Models
from app.control.worker import Worker
from app.ui.disclosure import Disclosure
from app.ui.panel.details import Details
from app.ui.panel.legend import Legend
from app.ui.panel.lines import BudgetLine, FigureLine
from app.ui.widgets import STRETCH, button, column, frame, label, row, scrolling
from app.ui.wording import duration
from cache.report import SkipReason, size_text
from cache.settings import MIB
from engine.events import Status

_INTRODUCTION = (
    "A model has to read a whole chat before it can reply. Branchline keeps what it has read, so that you "
    "don't wait for it twice. Once a model is loaded, the time that this saves shows here."
)


class Figures(QWidget):
    settings_wanted = Signal()

    def __init__(self, models: Models, worker: Worker, *more: QWidget) -> None:
        """`more` are shown under the main figures."""
        super().__init__()
        self._models = models
        self._introduction = label(_INTRODUCTION, "muted", wrap=True)
        self.saved = label("", "figure", wrap=True)
        self.reused = FigureLine("Reused tokens")
        self.skipped = FigureLine("Skipped parks", "Chats that you left, and that were not kept in RAM.")
        self.skips = {reason: FigureLine(reason, is_minor=True) for reason in SkipReason}
        self.evictions = FigureLine("Evictions", "Chats that were pushed out of RAM to make room.")
        self.ram = BudgetLine("RAM")
        self.disk = BudgetLine("Disk")
        self._disk_problem = label("", "problem", wrap=True)
        self.details = Details(models, worker)
        self._details = Disclosure("Details", column(self.details))
        skipped = column(self.skipped, *self.skips.values(), spacing=2)
        figures = column(
            self.saved, self.reused, skipped, self.evictions, *more, self.ram, self.disk, spacing=9
        )
        self._figures = frame("clear", figures)
        budgets = row(button("Change the budgets…", self.settings_wanted.emit, "small"), STRETCH)
        page = column(
            self._introduction,
            self._figures,
            self._disk_problem,
            Legend(),
            budgets,
            self._details,
            STRETCH,
            spacing=11,
            margins=(8, 8),
        )
        self.setLayout(column(scrolling(page)))

    def refresh(self) -> None:
        status = self._models.status
        cache = status.cache
        has_figures = bool(status.model or cache.notes or status.totals.read_tokens)
        self._introduction.setVisible(not has_figures)
        self._figures.setVisible(has_figures)
        self._details.setVisible(has_figures or cache.disk_bytes > 0)
        self._show_savings(status)
        self.skipped.show_value(f"{cache.counts.skipped_parks.total():,}")
        for reason, line in self.skips.items():
            line.show_count(cache.counts.skipped_parks[reason])
        self.evictions.show_value(f"{cache.counts.evictions:,}")
        self.ram.show_use(cache.ram_bytes, cache.settings.ram_mib * MIB, size_text)
        self.disk.show_use(cache.disk_bytes, cache.settings.disk_mib * MIB, size_text)
        self._disk_problem.setText(cache.disk_problem)
        self._disk_problem.setVisible(bool(cache.disk_problem))
        self.details.refresh()

    def _show_savings(self, status: Status) -> None:
        totals = status.totals
        if totals.saved_seconds:
            self.saved.setText(f"Saved you {duration(totals.saved_seconds)}")
        else:
            self.saved.setText("No time saved yet")
        if prompt_tokens := totals.reused_tokens + totals.ahead_tokens + totals.read_tokens:
            self.reused.show_value(f"{100 * totals.reused_tokens // prompt_tokens}%")
            self.reused.explain(f"{totals.reused_tokens:,} of {prompt_tokens:,} came from the cache.")
        else:
            self.reused.show_value("–")
            self.reused.explain("The share of your chats that the model does not have to read again.")
