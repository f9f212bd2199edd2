"""The device in use and its memory."""

from PySide6.QtWidgets import QWidget

from app import diagnosis
from app.control.models import Models
from app.ui.dialogs.simple import show_text
from app.ui.widgets import ElidedLabel, button, column


class DeviceNote(QWidget):
    def __init__(self, models: Models) -> None:
        super().__init__()
        self._models = models
        self._lines = ElidedLabel(), ElidedLabel(style="muted")
        self.warning = button("Your graphics card is unused…", self._explain, "caution")
        self.setLayout(column(*self._lines, self.warning, spacing=2, margins=(9, 2)))
        self._models.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        hardware = self._models.status.hardware
        info = self._models.info
        self.warning.setVisible(bool(hardware and diagnosis.unused_card_advice(hardware, info)))
        if hardware:
            for line, text in zip(self._lines, diagnosis.device_and_memory(hardware, info), strict=True):
                line.setText(text)

    def _explain(self) -> None:
        if hardware := self._models.status.hardware:
            show_text(self, "The graphics card", diagnosis.report(hardware, self._models.info))
