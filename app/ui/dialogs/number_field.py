"""A number that may be left out, and a slider to go with one."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QLineEdit, QSlider


class NumberField(QLineEdit):
    """While it is empty, its placeholder says what applies in its place."""

    def __init__(self, name: str, least: float, most: float, is_whole: bool) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self._least = least
        self._most = most
        self._is_whole = is_whole
        sign = "-?" if least < 0 else ""
        fraction = "" if is_whole else "([.,][0-9]{0,6})?"
        self.setValidator(QRegularExpressionValidator(f"{sign}[0-9]{{0,10}}{fraction}", self))
        self.editingFinished.connect(lambda: self.show_value(self.value))

    @property
    def value(self) -> float | None:
        if not self.text().strip("-.,"):
            return None
        value = min(self._most, max(self._least, float(self.text().replace(",", "."))))
        return int(value) if self._is_whole else value

    def show_value(self, value: float | None) -> None:
        self.setText("" if value is None else f"{value:f}".rstrip("0").removesuffix("."))


class Slider(QSlider):
    """Its value changes when it is let go."""

    def __init__(self, name: str, least: int, most: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setRange(least, most)
        self.setTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
