"""Measuring the model that is loaded or loading, with a report to copy."""

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget
from shiboken6 import isValid

from app.bench_report import bench_report
from app.control.models import Models
from app.control.worker import stopper
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import STRETCH, Meter, button, having, label, row
from engine.events import Benched, Event, Failed, Progress


class BenchDialog(Dialog):
    """Closing it stops the benchmark."""

    def __init__(self, parent: QWidget, models: Models) -> None:
        super().__init__(parent, "Benchmark")
        self._models = models
        self.status = label("Waiting for the model. The benchmark then takes about a minute.", wrap=True)
        self._meter = Meter("Benchmark")
        self.report = having(QPlainTextEdit(readOnly=True), accessibleName="Report")
        self.report.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self._copy = button(
            "Copy the report", lambda: QGuiApplication.clipboard().setText(self.report.toPlainText())
        )
        self._copy.setEnabled(False)
        self.fill(self.status, self._meter, self.report, row(self._copy, STRETCH))
        self.resize(820, 600)
        request = models.bench(self._on_event)
        self.finished.connect(stopper(request))

    def _on_event(self, event: Event) -> None:
        if not isValid(self):  # it was closed, and the benchmark is ending
            return
        match event:
            case Progress(_, text, fraction):
                self.status.setText(text)
                self._meter.fill(fraction)
            case Benched() if hardware := self._models.status.hardware:
                self.status.setText("The report holds nothing of your chats, so it can go into a bug report.")
                self._meter.hide()
                self.report.setPlainText(bench_report(event, hardware))
                self._copy.setEnabled(True)
            case Failed(_, message):
                self.status.setText(f"The benchmark did not finish. {message}")
                self._meter.hide()
