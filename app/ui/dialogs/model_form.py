"""How the current model is loaded."""

from typing import get_args

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QComboBox, QFormLayout, QPlainTextEdit, QSpinBox, QWidget

from app.control.workspace import Workspace
from app.ui.widgets import STRETCH, button, column, having, label, row
from engine.chat import DEFAULT_CONTEXT, KvType, ModelOptions


class ModelForm(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._models = models = workspace.models
        options = models.known.options
        self.context = _number(0, 2**22, f"The model's own, up to {DEFAULT_CONTEXT:,}", options.context)
        self._gpu_layers = _number(-1, 999, "All", options.gpu_layers)
        self._threads = _number(0, 256, "One for each core", options.threads)
        self._kv_type = QComboBox()
        self._kv_type.addItems(get_args(KvType))
        self._kv_type.setCurrentText(options.kv_type)
        self.template = having(QPlainTextEdit(tabChangesFocus=True), accessibleName="Chat template")
        self.template.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.template.setPlaceholderText("Empty: the model's own")
        self.template.setPlainText(options.template)
        fields = QFormLayout(horizontalSpacing=16)
        for title, field in (
            ("Context in tokens", self.context),
            ("KV cache type", self._kv_type),
            ("Layers on the GPU", self._gpu_layers),
            ("CPU threads", self._threads),
        ):
            field.setAccessibleName(title)
            fields.addRow(title, field)
        self._state = label("", "muted", wrap=True)
        self._copy = button("Start from the model's own", self._copy_template)
        self.apply = button("Apply and reload", self._apply, "primary")
        template = column(row(label("Chat template (Jinja)"), STRETCH, self._copy), self.template)
        self.setLayout(column(self._state, fields, template, row(self.apply, STRETCH), spacing=12))
        models.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        models = self._models
        self.apply.setEnabled(bool(models.name) and not models.loading)
        self._copy.setEnabled(models.info is not None)
        if models.loading or models.info is None:
            self._state.setText("Loading…" if models.loading else models.problem or "No model is loaded.")
        else:
            info = models.info
            self._state.setText(
                f"{info.name} runs on {info.device} with a context of {info.context_tokens:,} tokens."
            )

    def _copy_template(self) -> None:
        if info := self._models.info:
            self.template.setPlainText(info.template)

    def _apply(self) -> None:
        options = ModelOptions(
            context=self.context.value(),
            kv_type=get_args(KvType)[self._kv_type.currentIndex()],
            threads=self._threads.value(),
            gpu_layers=self._gpu_layers.value(),
            template=self.template.toPlainText() if self.template.toPlainText().strip() else "",
        )
        self._models.load(self._models.name, options)


def _number(least: int, most: int, least_means: str, value: int) -> QSpinBox:
    box = having(QSpinBox(minimum=least, maximum=most), specialValueText=least_means)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setValue(value)
    return box
