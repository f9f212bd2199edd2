"""A system prompt with its sampling settings, and the saved presets of those."""

from typing import Any, NamedTuple

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QPlainTextEdit, QWidget

from app.control.preferences import Preferences
from app.settings import Preset
from app.ui.dialogs.number_field import NumberField
from app.ui.dialogs.simple import ask_name
from app.ui.thinking import ThinkingChoice
from app.ui.widgets import button, column, having, label, row
from cache.settings import LARGEST
from engine.chat import Sampling
from engine.events import ModelInfo


class _Field(NamedTuple):
    title: str
    least: float
    most: float
    is_whole: bool = False
    when_empty: str = ""  # the placeholder of a field for which models recommend nothing


_FIELDS = {
    "temperature": _Field("Temperature", 0, 5),
    "max_tokens": _Field("Longest reply", 0, LARGEST, True, "No limit"),
    "top_k": _Field("Top k", 0, 1000, True),
    "repeat_penalty": _Field("Repeat penalty", 0.5, 2),
    "top_p": _Field("Top p", 0, 1),
    "presence_penalty": _Field("Presence penalty", -2, 2),
    "min_p": _Field("Min p", 0, 1),
    "frequency_penalty": _Field("Frequency penalty", -2, 2),
    "seed": _Field("Seed", 0, LARGEST, True, "Random"),
}


class PresetForm(QWidget):
    changed = Signal()

    def __init__(self, preferences: Preferences, model: ModelInfo | None, preset: Preset) -> None:
        super().__init__()
        self._preferences = preferences
        self.prompt = having(
            QPlainTextEdit(tabChangesFocus=True), accessibleName="System prompt", minimumHeight=60
        )
        self._model = model
        self.thinking = ThinkingChoice()
        self.presets = having(QComboBox(placeholderText="Apply a preset"), accessibleName="Presets")
        self._forget = button("Delete", self._delete_preset)
        self.numbers: dict[str, NumberField] = {}
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        for index, (name, field) in enumerate(_FIELDS.items()):
            box = NumberField(field.title, field.least, field.most, field.is_whole)
            self.numbers[name] = box
            box.setPlaceholderText(field.when_empty or self._recommendation(name))
            grid.addWidget(label(field.title), index // 2, index % 2 * 2)
            grid.addWidget(box, index // 2, index % 2 * 2 + 1)
        grid.addWidget(label("Reasoning"), len(_FIELDS) // 2, 2)
        grid.addWidget(self.thinking, len(_FIELDS) // 2, 3)
        hint = label(
            "A field that you leave empty is set as the model's makers recommend.", "muted", wrap=True
        )
        save = button(
            "Save as…",
            lambda: ask_name(self, "Save the preset", self.presets.currentText(), self.save_preset),
        )
        presets = row(self.presets, save, self._forget)
        presets.setStretch(0, 1)
        self.setLayout(column(presets, column(label("System prompt"), self.prompt), grid, hint, spacing=12))
        self.show_preset(preset)
        self._list_presets()
        self.presets.textActivated.connect(self._apply_preset)
        for signal in (
            self.prompt.textChanged,
            self.thinking.chosen,
            *(box.textChanged for box in self.numbers.values()),
        ):
            signal.connect(self.changed)

    @property
    def preset(self) -> Preset:
        chosen: dict[str, Any] = {
            name: box.value for name, box in self.numbers.items() if box.value is not None
        }
        return Preset(
            self.prompt.toPlainText(), Sampling(**chosen), self.thinking.thinking, self.thinking.effort
        )

    def show_preset(self, preset: Preset) -> None:
        with QSignalBlocker(self):
            self.prompt.setPlainText(preset.system_prompt)
            self.thinking.show_choice(preset.thinking, preset.effort, self._model)
            for name, box in self.numbers.items():
                value = getattr(preset.sampling, name)
                box.show_value(None if value == getattr(Sampling, name) else value)
        self.changed.emit()

    def save_preset(self, name: str) -> None:
        self._preferences.change(presets=self._preferences.now.presets | {name: self.preset})
        self._list_presets(name)

    def _recommendation(self, name: str) -> str:
        recommended = self._model.sampling if self._model else None
        return f"{getattr(recommended, name):g}" if recommended else "The model's"

    def _apply_preset(self, name: str) -> None:
        self.show_preset(self._preferences.now.presets[name])
        self._forget.setEnabled(True)

    def _delete_preset(self) -> None:
        presets = dict(self._preferences.now.presets)
        del presets[self.presets.currentText()]
        self._preferences.change(presets=presets)
        self._list_presets()

    def _list_presets(self, chosen: str = "") -> None:
        self.presets.clear()
        self.presets.addItems(sorted(self._preferences.now.presets))
        self.presets.setCurrentIndex(self.presets.findText(chosen))
        self.presets.setEnabled(self.presets.count() > 0)
        self._forget.setEnabled(bool(chosen))
