"""A chat's LoRA adapters and control vectors, with their scales."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QWidget

from app.store.values import AdapterRecord
from app.ui.widgets import STRETCH, ElidedLabel, button, column, empty, frame, having, icon_button, label, row


class SteeringForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._scales: dict[str, QDoubleSpinBox] = {}
        self._lines = column(spacing=4)
        add = button("Add an adapter…", self._choose_file)
        hint = label("A LoRA adapter or a control vector, with its scale.", "hint", wrap=True)
        self.setLayout(column(self._lines, row(add, STRETCH), hint, spacing=4))

    @property
    def adapters(self) -> tuple[AdapterRecord, ...]:
        return tuple(AdapterRecord(path, scale.value()) for path, scale in self._scales.items())

    def show_adapters(self, adapters: Sequence[AdapterRecord]) -> None:
        if tuple(adapters) == self.adapters:
            return
        empty(self._lines)
        self._scales = {}
        for adapter in adapters:
            scale = having(
                QDoubleSpinBox(minimum=-10, maximum=10, singleStep=0.1, prefix="× "), accessibleName="Scale"
            )
            scale.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            scale.setKeyboardTracking(False)
            scale.setValue(adapter.scale)
            scale.valueChanged.connect(self.changed)
            self._scales[adapter.path] = scale
            remove = icon_button("x", "Remove the adapter", partial(self._remove, adapter.path))
            self._lines.addWidget(
                frame(
                    "chip", row(ElidedLabel(Path(adapter.path).name), STRETCH, scale, remove, margins=(8, 3))
                )
            )

    def add(self, path: str) -> None:
        if path and path not in self._scales:
            self.show_adapters([*self.adapters, AdapterRecord(path)])
            self.changed.emit()

    def _choose_file(self) -> None:
        self.add(QFileDialog.getOpenFileName(self, "Add an adapter", "", "GGUF files (*.gguf)")[0])

    def _remove(self, path: str) -> None:
        self.show_adapters([adapter for adapter in self.adapters if adapter.path != path])
        self.changed.emit()
