"""The main window. It only arranges."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QSplitter

from app.control.notices import Notice
from app.control.workspace import Workspace
from app.ui.chat.pane import ChatPane
from app.ui.dialogs.settings import SettingsDialog
from app.ui.models.dialog import ModelsDialog
from app.ui.panel.panel import Panel
from app.ui.shortcuts import add_shortcuts
from app.ui.sidebar.sidebar import Sidebar
from app.ui.theme import apply_theme


class Window(QMainWindow):
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.preferences.now
        apply_theme(settings.theme)
        super().__init__()
        self.setWindowTitle("Branchline")
        self.setMinimumSize(QSize(760, 480))
        self._workspace = workspace
        self.sidebar = Sidebar(workspace, lambda: SettingsDialog(self, workspace).open())
        self.chat, self.panel = ChatPane(workspace, self.toggle_panel), Panel(workspace)
        self._panes = QSplitter(childrenCollapsible=False, handleWidth=1)
        for pane in (self.sidebar, self.chat, self.panel):
            self._panes.addWidget(pane)
        self._panes.setStretchFactor(1, 1)
        self._panes.setSizes([236, 760, 272])
        self.setCentralWidget(self._panes)
        self.resize(1280, 820)
        self.restoreGeometry(settings.geometry)
        self._panes.restoreState(settings.panes)
        self.panel.setVisible(settings.show_panel)
        self.setFocusProxy(self.chat)
        self.setFocus()
        add_shortcuts(self, workspace, self.sidebar, self.chat, self.toggle_panel)
        self.sidebar.found.connect(self.chat.transcript.mark)
        workspace.models.library_wanted.connect(self._open_models)
        workspace.downloads.wanted.connect(self._open_models)
        workspace.preferences.look_changed.connect(self._restyle)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def toggle_panel(self) -> None:
        self.panel.setVisible(self.panel.isHidden())
        self._workspace.preferences.change(show_panel=not self.panel.isHidden())
        (self if self.panel.isHidden() else self.panel.map).setFocus()

    def come_forward(self) -> None:
        if self.isMinimized():
            self.showNormal()
        self.raise_()
        self.activateWindow()

    def closeEvent(self, event: QCloseEvent) -> None:
        geometry, panes = bytes(self.saveGeometry().data()), bytes(self._panes.saveState().data())
        self._workspace.preferences.change(geometry=geometry, panes=panes)
        self._workspace.drafts.save()
        if not self._workspace.chats.saved.save():
            event.ignore()
            text = (
                "The latest changes to your chats are not saved. Free some disk space, or they will be lost."
            )
            self._workspace.faults.show_until_saved(Notice(text, "Quit anyway", QApplication.exit))

    def _open_models(self, path: str) -> None:
        ModelsDialog(self, self._workspace, path).open()

    def _restyle(self) -> None:
        apply_theme(self._workspace.preferences.now.theme)
        self.chat.restyle()
