"""The lines that the cache's figures are made of."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from app.ui.widgets import STRETCH, Meter, column, label, row


class FigureLine(QWidget):
    def __init__(self, title: str, explanation: str = "", is_minor: bool = False) -> None:
        super().__init__()
        self.value = label("", "" if is_minor else "heading")
        self._explanation = label("", "hint", wrap=True)
        heading = row(label(title, "muted" if is_minor else ""), STRETCH, self.value)
        self.setLayout(column(heading, self._explanation, spacing=0))
        self.explain(explanation)

    def explain(self, text: str) -> None:
        self._explanation.setText(text)
        self._explanation.setVisible(bool(text))

    def show_value(self, text: str) -> None:
        self.value.setText(text)

    def show_count(self, count: int) -> None:
        """For what seldom happens: the line is hidden until it does."""
        self.show_value(f"{count:,}")
        self.setVisible(count > 0)


class BudgetLine(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.value = label("", "muted")
        self._meter = Meter(f"{title} used")
        self.setLayout(column(row(label(title), STRETCH, self.value), self._meter, spacing=3))

    def show_use(self, used: int, limit: int, in_words: Callable[[int], str]) -> None:
        self._meter.fill(used, limit)
        self.value.setText(f"{in_words(used)} of {in_words(limit)}" if limit else "off")
