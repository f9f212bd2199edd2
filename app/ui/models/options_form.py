"""How a model is to be loaded."""

from pathlib import Path
from typing import get_args

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from app.ui.widgets import STRETCH, button, column, form, having, label, literal, row
from engine.chat import MAX_SEQUENCES, KvChoice, KvType, ModelOptions

_AUTOMATIC = "Chosen to fit"
_HEADS = {-1: _AUTOMATIC, 0: "Left out", 1: "Make room for them"}


class OptionsForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.numbers = {
            "context": _number("Context in tokens", 0, 2**22, _AUTOMATIC),
            "gpu_layers": _number("Layers on the GPU", -1, 999, _AUTOMATIC),
            "ram_expert_layers": _number("Layers with experts in RAM", -1, 999, _AUTOMATIC),
            "sequences": _number("Replies at once", 0, MAX_SEQUENCES, _AUTOMATIC),
            "threads": _number("CPU threads", 0, 256, "One for each fast core"),
        }
        self._kv_type = having(QComboBox(), accessibleName="KV cache type")
        self._kv_type.addItems([_AUTOMATIC, *get_args(KvType)])
        self.heads = having(QComboBox(), accessibleName="Prediction heads")
        for value, text in _HEADS.items():
            self.heads.addItem(text, value)
        self._images = QCheckBox()
        self._projector = ""
        self.template = having(
            QPlainTextEdit(tabChangesFocus=True), accessibleName="Chat template", minimumHeight=40
        )
        self.template.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.template.setPlaceholderText("Empty: the model's own")
        self.own_template = ""
        fields = form(*self.numbers.values(), self._kv_type, self.heads, spacing=4)
        images = row(self._images, STRETCH, button("Projector…", self._choose_projector))
        copy = button("Copy the model's own", lambda: self.template.setPlainText(self.own_template))
        self.setLayout(
            column(fields, images, row(label("Chat template (Jinja)"), STRETCH, copy), self.template)
        )
        for signal in (
            self._kv_type.activated,
            self.heads.activated,
            self._images.clicked,
            *(b.valueChanged for b in self.numbers.values()),
        ):
            signal.connect(self.changed)
        self.show_options(ModelOptions())

    @property
    def options(self) -> ModelOptions:
        template = self.template.toPlainText()
        return ModelOptions(
            kv_type=get_args(KvChoice)[self._kv_type.currentIndex()],
            heads=self.heads.currentData(),
            images=self._images.isChecked(),
            projector=self._projector,
            template=template if template.strip() else "",
            **{name: box.value() for name, box in self.numbers.items()},
        )

    def show_options(self, options: ModelOptions) -> None:
        for name, box in self.numbers.items():
            box.setValue(getattr(options, name))
        self._kv_type.setCurrentIndex(get_args(KvChoice).index(options.kv_type))
        self.heads.setCurrentIndex(max(0, self.heads.findData(options.heads)))
        self._images.setChecked(options.images)
        self.template.setPlainText(options.template)
        self._set_projector(options.projector)

    def _set_projector(self, path: str) -> None:
        self._projector = path
        self._images.setText(
            f"See images, with {literal(Path(path).name[:28])}" if path else "See images, if it can"
        )

    def _choose_projector(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose the projector", "", "GGUF files (*.gguf)")[0]:
            self._set_projector(path)
            self.changed.emit()


def _number(name: str, least: int, most: int, least_means: str) -> QSpinBox:
    box = having(QSpinBox(minimum=least, maximum=most), specialValueText=least_means, accessibleName=name)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    return box
