"""The dialog of models."""

from PySide6.QtWidgets import QTabWidget, QWidget

from app.control.downloads import Downloads
from app.control.models import Models
from app.ui.dialogs.simple import Dialog
from app.ui.models.download_page import DownloadPage
from app.ui.models.local_page import LocalPage
from app.ui.models.remote_page import RemotePage
from app.ui.widgets import column, frame


class ModelsDialog(Dialog):
    def __init__(
        self, parent: QWidget, models: Models, downloads: Downloads, local: LocalPage, path: str
    ) -> None:
        super().__init__(parent, "Models")
        self.local = local
        self.download = DownloadPage(models, downloads)
        self.remote = RemotePage(models, downloads.lookups)
        self.remote.load_asked.connect(self.accept)
        self.tabs = QTabWidget()
        for title, page in (
            ("On this computer", self.local),
            ("Download", self.download),
            ("Remote", self.remote),
        ):
            self.tabs.addTab(frame("clear", column(page, margins=(0, 8))), title)
        self.fill(self.tabs)
        self.local.load_asked.connect(self.accept)
        self.local.download_wanted.connect(self._look_up)
        downloads.arrived.connect(self._show_model)
        self._show_model(path)
        self.resize(880, 580)

    def open_at_repository(self, repository: str) -> None:
        self._look_up(repository)
        self.open()

    def _look_up(self, text: str) -> None:
        self.tabs.setCurrentIndex(1)
        self.download.look_up(text)

    def _show_model(self, path: str) -> None:
        self.tabs.setCurrentIndex(0)
        self.local.scan(path)
