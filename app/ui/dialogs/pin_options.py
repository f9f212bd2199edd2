"""The pin dialog's pages for what a pin's chats start with: a greeting, a model and sampling."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QPlainTextEdit, QWidget

from app.control.models import Models
from app.store.conversion import converted
from app.store.values import SamplingRecord
from app.ui.dialogs.sampling_form import SamplingForm
from app.ui.models.picker import ModelPicker
from app.ui.widgets import STRETCH, button, column, having, icon_button, label, literal, row, scrolling
from engine.chat import Sampling

_PAGE_MARGINS = (0, 10)


class GreetingPage(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._texts = [""]
        self.box = having(QPlainTextEdit(tabChangesFocus=True), accessibleName="Greeting", acceptDrops=False)
        self._which = having(QComboBox(), accessibleName="Which greeting")
        about = (
            "Optional. Each chat opens with this as the model's first message. Others become its siblings."
        )
        choosing = row(self._which, button("Add another", self._add, icon="plus"), STRETCH)
        self.setLayout(column(label(about, "muted", wrap=True), self.box, choosing, margins=_PAGE_MARGINS))
        self._which.activated.connect(self._show)
        self.box.textChanged.connect(self._on_typing)

    @property
    def greetings(self) -> tuple[str, ...]:
        return tuple(text for text in self._texts if text.strip())

    def show_greetings(self, greetings: Sequence[str]) -> None:
        self._texts = list(greetings) or [""]
        self._show(0)

    def _add(self) -> None:
        self._texts.append("")
        self._show(len(self._texts) - 1)
        self.box.setFocus()

    def _show(self, index: int) -> None:
        self._which.clear()
        self._which.addItems([f"{number} of {len(self._texts)}" for number, _ in enumerate(self._texts, 1)])
        self._which.setCurrentIndex(index)
        self._which.setVisible(len(self._texts) > 1)
        with QSignalBlocker(self.box):
            self.box.setPlainText(self._texts[index])

    def _on_typing(self) -> None:
        self._texts[self._which.currentIndex()] = self.box.toPlainText()
        self.changed.emit()


class ModelPage(QWidget):
    changed = Signal()

    def __init__(self, models: Models, default: Sampling) -> None:
        super().__init__()
        self._models = models
        self._default = default
        self.model = ""
        self._pick = having(button("", self._open_picker, icon="cpu"), accessibleName="The pin's model")
        self._clear = icon_button("x", "Use whichever model is loaded", lambda: self.set_model(""))
        self.has_sampling = QCheckBox("Its chats start with their own sampling")
        self.form = SamplingForm(models.info, default)
        choosing = row(label("Model"), self._pick, self._clear, STRETCH, spacing=10)
        form = scrolling(column(self.form, STRETCH, margins=(6, 0)))
        self.setLayout(column(choosing, self.has_sampling, form, spacing=12, margins=_PAGE_MARGINS))
        self.has_sampling.toggled.connect(self.form.setVisible)
        for signal in (self.has_sampling.toggled, self.form.changed):
            signal.connect(self.changed)

    @property
    def sampling(self) -> SamplingRecord | None:
        return converted(self.form.sampling, SamplingRecord) if self.has_sampling.isChecked() else None

    def show_sampling(self, sampling: SamplingRecord | None) -> None:
        self.form.show_sampling(converted(sampling, Sampling) if sampling else self._default)
        self.has_sampling.setChecked(sampling is not None)
        self.form.setVisible(sampling is not None)

    def set_model(self, path: str) -> None:
        self.model = path
        self._pick.setText(literal(f" {self._models.name_of(path)}" if path else " Whichever is loaded"))
        self._clear.setVisible(bool(path))
        self.changed.emit()

    def _open_picker(self) -> None:
        position = self._pick.mapToGlobal(self._pick.rect().bottomLeft())
        ModelPicker(self, self._models, self.set_model).popup(position)
