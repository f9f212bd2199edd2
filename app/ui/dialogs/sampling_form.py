"""How tokens are chosen: a slider with a line of explanation for each number, and the stop strings."""

import re
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QWidget

from app.ui.dialogs.number_field import NumberField, Slider
from app.ui.dialogs.sampling_fields import REPETITION, USUAL, WORD_CHOICE, Field
from app.ui.disclosure import Disclosure
from app.ui.growing_box import GrowingBox
from app.ui.widgets import STRETCH, column, icon_button, label, row
from engine.chat import SamplerSettings, Sampling
from engine.events import ModelInfo

_STOP_EXPLANATION = "One on each line. A reply ends just before any of them. Write \\n for a line break."


class Setting(QWidget):
    """The entry holds the value. While it is empty, the slider stands at the model's recommendation."""

    changed = Signal()

    def __init__(self, field: Field) -> None:
        super().__init__()
        self._field = field
        self._usual_value = 0.0
        self.entry = NumberField(field.title, field.least, field.most, is_whole=field.step >= 1)
        self.entry.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.entry.setFixedWidth(96)
        self.slider = Slider(field.title, self._position(field.least), self._position(field.slider_end))
        self.reset = icon_button("undo", f"Reset: {field.title}", self.entry.clear)
        title = row(label(field.title), STRETCH, self.reset, self.entry, spacing=2)
        self.setLayout(column(title, self.slider, label(field.explanation, "hint", wrap=True), spacing=2))
        self.slider.setVisible(bool(field.slider_end))
        self.slider.sliderMoved.connect(self._preview)
        self.slider.sliderReleased.connect(lambda: self._choose(self.slider.sliderPosition()))
        self.slider.valueChanged.connect(self._choose)
        self.entry.textChanged.connect(self._show_on_slider)
        self.entry.textChanged.connect(self.changed)

    def recommend(self, value: float, is_known: bool) -> None:
        """A remote model's own value is not known."""
        self._usual_value = value
        self.entry.setPlaceholderText(self._field.when_empty or (f"{value:g}" if is_known else "Model's"))
        self._show_on_slider()

    def _position(self, value: float) -> int:
        return round(value / self._field.step)

    def _preview(self, position: int) -> None:
        with QSignalBlocker(self.entry):
            self.entry.show_value(position * self._field.step)

    def _choose(self, position: int) -> None:
        self._preview(position)
        self._show_on_slider()
        self.changed.emit()

    def _show_on_slider(self) -> None:
        value = self.entry.value
        self.reset.setVisible(value is not None)
        with QSignalBlocker(self.slider):
            self.slider.setValue(self._position(self._usual_value if value is None else value))


class SamplingForm(QWidget):
    changed = Signal()

    def __init__(self, model: ModelInfo | None, sampling: Sampling) -> None:
        super().__init__()
        self.settings = {name: Setting(field) for name, field in (USUAL | WORD_CHOICE | REPETITION).items()}
        self.stop_strings = GrowingBox("Stop strings", 1, 6)
        self._sections = [
            (Disclosure(title, column(*(self.settings[name] for name in fields), spacing=12)), fields)
            for title, fields in (("Word choice", WORD_CHOICE), ("Repetition", REPETITION))
        ]
        stops = column(
            label("Stop strings"), self.stop_strings, label(_STOP_EXPLANATION, "hint", wrap=True), spacing=4
        )
        hint = label("A grey number is the model's own, and applies until you set one.", "hint", wrap=True)
        usual = [self.settings[name] for name in USUAL]
        self.setLayout(column(*usual, stops, *(section for section, _ in self._sections), hint, spacing=12))
        self.show_model(model)
        self.show_sampling(sampling)
        self.stop_strings.textChanged.connect(self.changed)
        for setting in self.settings.values():
            setting.changed.connect(self.changed)

    @property
    def sampling(self) -> Sampling:
        values: dict[str, Any] = {name: setting.entry.value for name, setting in self.settings.items()}
        chosen = {name: value for name, value in values.items() if value is not None}
        return Sampling(**chosen, stop_strings=_stop_strings_in(self.stop_strings.text))

    def show_model(self, model: ModelInfo | None) -> None:
        recommended = model.sampling if model else None
        for name, setting in self.settings.items():
            setting.recommend(getattr(recommended or SamplerSettings(), name, 0), recommended is not None)

    def show_sampling(self, sampling: Sampling) -> None:
        """Typing is left alone if it means the same. A section opens if something in it is set."""
        if sampling == self.sampling:
            return
        with QSignalBlocker(self):
            self.stop_strings.set_text(_as_lines(sampling.stop_strings))
            for name, setting in self.settings.items():
                value = getattr(sampling, name)
                setting.entry.show_value(None if value == getattr(Sampling, name) else value)
        for section, fields in self._sections:
            if any(self.settings[name].entry.text() for name in fields):
                section.open()


def _as_lines(stop_strings: Sequence[str]) -> str:
    return "\n".join(each.replace("\\", "\\\\").replace("\n", "\\n") for each in stop_strings)


def _stop_strings_in(text: str) -> tuple[str, ...]:
    def unescaped(line: str) -> str:
        return re.sub(r"\\([n\\])", lambda match: "\n" if match[1] == "n" else "\\", line)

    return tuple(unescaped(line) for line in text.split("\n") if line)
