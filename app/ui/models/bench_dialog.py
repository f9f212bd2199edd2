"""Measuring the model that is loaded or loading, with a report to copy."""

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.bench_report import bench_report
from app.control.models import Models
from app.control.worker import Worker
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import STRETCH, Meter, button, having, label, row
from engine.commands import Bench
from engine.events import Benched, Event, Failed, Progress


class BenchDialog(Dialog):
    """Closing it stops the benchmark."""

    def __init__(self, parent: QWidget, models: Models, worker: Worker, request: Bench) -> None:
        super().__init__(parent, "Benchmark")
        self._models = models
        self._request = request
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
        self.finished.connect(request.stop.set)
        worker.told.connect(self._on_event)
        worker.send(request)

    def _on_event(self, event: Event) -> None:
        match event:
            case Progress(id, text, fraction) if id == self._request.id:
                self.status.setText(text)
                self._meter.fill(fraction)
            case Benched(id) if id == self._request.id and (hardware := self._models.status.hardware):
                self.status.setText("The report holds nothing of your chats, so it can go into a bug report.")
                self._meter.hide()
                self.report.setPlainText(bench_report(event, hardware))
                self._copy.setEnabled(True)
            case Failed(id, message) if id == self._request.id:
                self.status.setText(f"The benchmark did not finish. {message}")
                self._meter.hide()
