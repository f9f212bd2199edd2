"""The cache's presets, and a slider with an exact entry for each of its settings."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from app.cache_presets import cache_presets
from app.control.models import Models
from app.control.preferences import Preferences
from app.settings import CACHE_HELP
from app.ui.dialogs.number_field import Slider
from app.ui.widgets import STRETCH, button, column, having, label, row, set_flag
from cache.settings import LARGEST, MIB, total_ram_mib

_PRESET_HELP = (
    "Light leaves most of your RAM to games. Generous keeps more chats ready. Balanced is the default."
)


class Dial(QWidget):
    """A value counts when the slider is let go, so that passing over 0 evicts nothing."""

    chosen = Signal(int)

    def __init__(self, title: str, unit: str, most: int, step: int) -> None:
        super().__init__()
        self._step = step
        self.slider = Slider(title, 0, most // step)
        self.entry = having(
            QSpinBox(maximum=LARGEST, suffix=unit, singleStep=step),
            keyboardTracking=False,
            accessibleName=title,
        )
        self.entry.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.entry.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.entry.setFixedWidth(120)
        self.help = label("", "hint", wrap=True)
        name = label(title, "heading")
        name.setFixedWidth(130)
        self.setLayout(column(row(name, self.slider, self.entry, spacing=12), self.help, spacing=2))
        self.slider.sliderMoved.connect(lambda position: self._show_in_entry(position * step))
        self.slider.valueChanged.connect(lambda position: self._choose(position * step))
        self.entry.valueChanged.connect(self._choose)

    def _choose(self, value: int) -> None:
        self.show_value(value)
        self.chosen.emit(value)

    def show_value(self, value: int) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(value // self._step)
        self._show_in_entry(value)

    def _show_in_entry(self, value: int) -> None:
        with QSignalBlocker(self.entry):
            self.entry.setValue(value)


class CacheForm(QWidget):
    def __init__(self, preferences: Preferences, models: Models) -> None:
        super().__init__()
        self._preferences = preferences
        self._models = models
        self.dials = {
            "ram_mib": Dial("RAM budget", " MiB", total_ram_mib(), 64),
            "slots": Dial("Slots", "", 256, 1),
            "min_tokens": Dial("Minimum length", " tokens", 32768, 256),
            "min_free_mib": Dial("RAM floor", " MiB", total_ram_mib(), 64),
            "disk_mib": Dial("Disk budget", " MiB", 131072, 512),
        }
        for name, dial in self.dials.items():
            dial.chosen.connect(partial(preferences.set_cache, name))
        self.presets = {
            name: button(name, partial(preferences.change_cache, values), "preset")
            for name, values in cache_presets().items()
        }
        reset = button("Reset all", preferences.reset_cache)
        presets = column(row(*self.presets.values(), STRETCH, reset), label(_PRESET_HELP, "hint", wrap=True))
        self.ahead = QCheckBox("Read the open chat and the draft ahead, so that there is no wait after Enter")
        self.ahead.setChecked(preferences.now.read_ahead)
        self.ahead.toggled.connect(lambda on: preferences.change(read_ahead=on))
        self.speculation = QCheckBox(
            "Write faster by speculation: propose likely tokens for the model to check"
        )
        self.speculation.setChecked(preferences.now.speculates)
        self.speculation.toggled.connect(lambda on: preferences.change(speculates=on))
        self.summaries = QCheckBox("Summarise a chat before it outgrows the context")
        self.summaries.setChecked(preferences.now.summarizes)
        self.summaries.toggled.connect(lambda on: preferences.change(summarizes=on))
        switches = column(self.ahead, self.summaries, self.speculation, spacing=8)
        self.setLayout(column(presets, *self.dials.values(), switches, STRETCH, spacing=12))
        preferences.cache_changed.connect(self._refresh)
        models.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        info = self._models.info
        settings = self._preferences.cache
        for name, values in cache_presets().items():
            set_flag(self.presets[name], "chosen", values.items() <= vars(settings).items())
        for name, dial in self.dials.items():
            dial.show_value(getattr(settings, name))
            text = CACHE_HELP[name]
            size = getattr(settings, name) * MIB
            if info and size and name in ("ram_mib", "disk_mib"):
                amounts = [f"{size // info.token_bytes:,} tokens"] if info.token_bytes else []
                amounts += [f"{size // info.checkpoint_bytes:,} checkpoints"] if info.checkpoint_bytes else []
                text += f" Holds about {' or '.join(amounts)} of this model."
            dial.help.setText(text)
