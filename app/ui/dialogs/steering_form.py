"""A chat's LoRA adapters and control vectors, with their scales."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QWidget

from app.store.values import AdapterRecord
from app.ui.widgets import STRETCH, ElidedLabel, button, column, empty, frame, having, icon_button, row


class SteeringForm(QWidget):
    def __init__(self, adapters: Sequence[AdapterRecord]) -> None:
        super().__init__()
        self._scales: dict[str, QDoubleSpinBox] = {}
        self._lines = column(spacing=4)
        self.setLayout(
            column(self._lines, row(button("Add a LoRA adapter or control vector…", self._add), STRETCH))
        )
        self.show_adapters(adapters)

    @property
    def adapters(self) -> tuple[AdapterRecord, ...]:
        return tuple(AdapterRecord(path, scale.value()) for path, scale in self._scales.items())

    def show_adapters(self, adapters: Sequence[AdapterRecord]) -> None:
        empty(self._lines)
        self._scales = {}
        for adapter in adapters:
            scale = having(
                QDoubleSpinBox(minimum=-10, maximum=10, singleStep=0.1, prefix="× "), accessibleName="Scale"
            )
            scale.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            scale.setValue(adapter.scale)
            self._scales[adapter.path] = scale
            remove = icon_button("x", "Remove the adapter", partial(self._remove, adapter.path))
            self._lines.addWidget(
                frame(
                    "chip", row(ElidedLabel(Path(adapter.path).name), STRETCH, scale, remove, margins=(8, 3))
                )
            )

    def _add(self) -> None:
        path = QFileDialog.getOpenFileName(self, "Add an adapter", "", "GGUF files (*.gguf)")[0]
        if path and path not in self._scales:
            self.show_adapters([*self.adapters, AdapterRecord(path)])

    def _remove(self, path: str) -> None:
        self.show_adapters([adapter for adapter in self.adapters if adapter.path != path])
