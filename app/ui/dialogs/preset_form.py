"""A system prompt with its sampling settings, and the saved presets of those."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QGridLayout, QPlainTextEdit, QWidget

from app.control.workspace import Workspace
from app.settings import Preset
from app.ui.dialogs.simple import ask_name
from app.ui.widgets import button, column, having, label, row
from cache.settings import LARGEST
from engine.chat import Sampling

# field: title, least, most, decimals, what the least means
_FIELDS = {
    "temperature": ("Temperature", 0, 5, 2, ""),
    "max_tokens": ("Longest reply", 0, LARGEST, 0, "No limit"),
    "top_k": ("Top k", 0, 1000, 0, "Off"),
    "repeat_penalty": ("Repeat penalty", 0.5, 2, 2, ""),
    "top_p": ("Top p", 0, 1, 2, ""),
    "presence_penalty": ("Presence penalty", -2, 2, 2, ""),
    "min_p": ("Min p", 0, 1, 2, ""),
    "frequency_penalty": ("Frequency penalty", -2, 2, 2, ""),
    "seed": ("Seed", -1, LARGEST, 0, "Random"),
}


class PresetForm(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace, preset: Preset) -> None:
        super().__init__()
        self._preferences = workspace.preferences
        self.prompt = having(
            QPlainTextEdit(tabChangesFocus=True), accessibleName="System prompt", minimumHeight=60
        )
        self.thinking = QCheckBox("Let the model reason before it answers")
        if (info := workspace.models.info) and not info.can_turn_off_thinking:
            self.thinking.setText(f"{self.thinking.text()} (this model's template has no switch for it)")
        self.presets = having(QComboBox(placeholderText="Apply a preset"), accessibleName="Presets")
        self._forget = button("Delete", self._delete_preset)
        self.numbers: dict[str, QDoubleSpinBox] = {}
        grid = QGridLayout()
        grid.setHorizontalSpacing(12)
        for index, (name, (title, least, most, decimals, special)) in enumerate(_FIELDS.items()):
            box = self.numbers[name] = having(
                QDoubleSpinBox(decimals=decimals), accessibleName=title, specialValueText=special
            )
            box.setRange(least, most)
            box.setSingleStep(0.05 if decimals else 1)
            box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            grid.addWidget(label(title), index // 2, index % 2 * 2)
            grid.addWidget(box, index // 2, index % 2 * 2 + 1)
        save = button(
            "Save as…",
            lambda: ask_name(self, "Save the preset", self.presets.currentText(), self.save_preset),
        )
        presets = row(self.presets, save, self._forget)
        presets.setStretch(0, 1)
        self.setLayout(
            column(presets, column(label("System prompt"), self.prompt), grid, self.thinking, spacing=12)
        )
        self.show_preset(preset)
        self._list_presets()
        self.presets.textActivated.connect(self._apply_preset)
        for signal in (
            self.prompt.textChanged,
            self.thinking.toggled,
            *(b.valueChanged for b in self.numbers.values()),
        ):
            signal.connect(self.changed)

    @property
    def preset(self) -> Preset:
        values = {
            name: box.value() if box.decimals() else int(box.value()) for name, box in self.numbers.items()
        }
        return Preset(self.prompt.toPlainText(), Sampling(**values), self.thinking.isChecked())  # type: ignore[arg-type]

    def show_preset(self, preset: Preset) -> None:
        self.prompt.setPlainText(preset.system_prompt)
        self.thinking.setChecked(preset.thinking)
        for name, box in self.numbers.items():
            box.setValue(getattr(preset.sampling, name))

    def save_preset(self, name: str) -> None:
        self._preferences.change(presets=self._preferences.now.presets | {name: self.preset})
        self._list_presets(name)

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
