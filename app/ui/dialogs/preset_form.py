"""A system prompt with its sampling settings, and the saved presets of those."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from app.control.preferences import Preferences
from app.settings import Preset
from app.ui.dialogs.sampling_form import SamplingForm
from app.ui.dialogs.simple import ask_name
from app.ui.growing_box import GrowingBox
from app.ui.thinking import ThinkingChoice
from app.ui.widgets import STRETCH, button, column, having, icon_button, label, row
from engine.events import ModelInfo

_MAX_PROMPT_LINES = 24


class PresetForm(QWidget):
    changed = Signal()

    def __init__(self, preferences: Preferences, model: ModelInfo | None, preset: Preset) -> None:
        super().__init__()
        self._preferences = preferences
        self._model = model
        self.prompt = GrowingBox("System prompt", 3, _MAX_PROMPT_LINES)
        self.prompt_section = column(label("System prompt"), self.prompt, spacing=4)
        self.thinking = ThinkingChoice()
        self.sampling = SamplingForm(model, preset.sampling)
        self.presets = having(QComboBox(placeholderText="Presets"), accessibleName="Presets")
        self.presets.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._forget = icon_button("trash", "Delete the preset", self._delete_preset)
        presets = row(self.presets, button("Save as…", self._ask_for_name), self._forget)
        presets.setStretch(0, 1)
        reasoning = row(label("Reasoning"), STRETCH, self.thinking)
        self.setLayout(column(presets, self.prompt_section, reasoning, self.sampling, STRETCH, spacing=12))
        self.show_preset(preset)
        self._list_presets()
        self.presets.textActivated.connect(self.apply_preset)
        preferences.presets_changed.connect(self._list_presets)
        for signal in (self.prompt.textChanged, self.thinking.chosen, self.sampling.changed):
            signal.connect(self.changed)

    @property
    def preset(self) -> Preset:
        return Preset(self.prompt.text, self.sampling.sampling, self.thinking.thinking, self.thinking.effort)

    def show_model(self, model: ModelInfo | None) -> None:
        self._model = model
        self.thinking.show_choice(self.thinking.thinking, self.thinking.effort, model)
        self.sampling.show_model(model)

    def show_preset(self, preset: Preset) -> None:
        """This is no change by the user, so `changed` is not emitted."""
        with QSignalBlocker(self):
            self.prompt.set_text(preset.system_prompt)
            self.thinking.show_choice(preset.thinking, preset.effort, self._model)
            self.sampling.show_sampling(preset.sampling)

    def apply_preset(self, name: str) -> None:
        self.show_preset(self._preferences.now.presets[name])
        self._select(name)
        self.changed.emit()

    def save_preset(self, name: str) -> None:
        self._preferences.change(presets=self._preferences.now.presets | {name: self.preset})
        self._select(name)

    def _ask_for_name(self) -> None:
        ask_name(self, "Save the preset", self.presets.currentText(), self.save_preset)

    def _delete_preset(self) -> None:
        presets = dict(self._preferences.now.presets)
        del presets[self.presets.currentText()]
        self._preferences.change(presets=presets)

    def _list_presets(self) -> None:
        self.presets.clear()
        self.presets.addItems(sorted(self._preferences.now.presets))
        self.presets.setEnabled(self.presets.count() > 0)
        self._select("")

    def _select(self, name: str) -> None:
        self.presets.setCurrentIndex(self.presets.findText(name))
        self._forget.setEnabled(bool(name))
