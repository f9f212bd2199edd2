"""How a model is to be loaded."""

from pathlib import Path
from typing import Any, get_args

from PySide6.QtCore import Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QPlainTextEdit,
    QWidget,
)

from app.ui.dialogs.number_field import NumberField
from app.ui.disclosure import Disclosure
from app.ui.widgets import STRETCH, button, column, form, having, label, literal, row
from engine.chat import MAX_SEQUENCES, KvChoice, KvType, ModelOptions

_AUTOMATIC = "Chosen to fit"
_CONTEXT_HINT = "How much of a chat the model can see at once. More takes more of the card."
_HEADS = {-1: _AUTOMATIC, 0: "Left out", 1: "Make room for them"}


class OptionsForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.numbers = {
            "context": _number("Context in tokens", 2**22, _AUTOMATIC),
            "gpu_layers": _number("Layers on the GPU", 999, _AUTOMATIC),
            "ram_expert_layers": _number("Layers with experts in RAM", 999, _AUTOMATIC),
            "sequences": _number("Replies at once", MAX_SEQUENCES, _AUTOMATIC),
            "threads": _number("CPU threads", 256, "One for each fast core"),
        }
        self._kv_type = having(QComboBox(), accessibleName="KV cache type")
        self._kv_type.addItems([_AUTOMATIC, *get_args(KvType)])
        self.heads = having(QComboBox(), accessibleName="Prediction heads")
        for value, text in _HEADS.items():
            self.heads.addItem(text, value)
        self._images = QCheckBox()
        self._projector = ""
        self.template = having(
            QPlainTextEdit(tabChangesFocus=True), accessibleName="Chat template", minimumHeight=110
        )
        self.template.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.template.setPlaceholderText("Empty: the model's own")
        self.own_template = ""
        context, *expert_numbers = self.numbers.values()
        copy = button("Copy the model's own", lambda: self.template.setPlainText(self.own_template))
        for_experts = column(
            form(*expert_numbers, self._kv_type, self.heads, spacing=4),
            row(label("Projector for images"), STRETCH, button("Choose…", self._choose_projector)),
            row(label("Chat template (Jinja)"), STRETCH, copy),
            self.template,
        )
        self.advanced = Disclosure("Advanced", for_experts)
        hint = label(_CONTEXT_HINT, "hint", wrap=True)
        self.setLayout(column(form(context), hint, self._images, self.advanced, STRETCH))
        for signal in (
            self._kv_type.activated,
            self.heads.activated,
            self._images.clicked,
            *(box.textChanged for box in self.numbers.values()),
        ):
            signal.connect(self.changed)
        self.show_options(ModelOptions())

    @property
    def options(self) -> ModelOptions:
        template = self.template.toPlainText()
        typed: dict[str, Any] = {
            name: box.value for name, box in self.numbers.items() if box.value is not None
        }
        return ModelOptions(
            kv_type=get_args(KvChoice)[self._kv_type.currentIndex()],
            heads=self.heads.currentData(),
            images=self._images.isChecked(),
            projector=self._projector,
            template=template if template.strip() else "",
            **typed,
        )

    def show_options(self, options: ModelOptions) -> None:
        for name, box in self.numbers.items():
            value = getattr(options, name)
            box.show_value(None if value == getattr(ModelOptions, name) else value)
        self._kv_type.setCurrentIndex(get_args(KvChoice).index(options.kv_type))
        self.heads.setCurrentIndex(max(0, self.heads.findData(options.heads)))
        self._images.setChecked(options.images)
        self.template.setPlainText(options.template)
        self._set_projector(options.projector)
        if options != ModelOptions(options.context, images=options.images, projector=options.projector):
            self.advanced.open()

    def _set_projector(self, path: str) -> None:
        self._projector = path
        self._images.setText(
            f"See images, with {literal(Path(path).name[:28])}" if path else "See images, if it can"
        )

    def _choose_projector(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose the projector", "", "GGUF files (*.gguf)")[0]:
            self._set_projector(path)
            self.changed.emit()


def _number(name: str, most: int, when_empty: str) -> NumberField:
    field = NumberField(name, 0, most, is_whole=True)
    field.setPlaceholderText(when_empty)
    return field
