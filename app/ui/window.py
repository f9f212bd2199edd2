"""The main window. It only arranges: each widget and dialog gets the controllers that it uses."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import QApplication, QMainWindow

from app.control.notices import Notice
from app.control.predictions import Predictions
from app.control.workspace import Workspace
from app.ui import menus
from app.ui.chat.banners import Banners, BranchingStrip, ImportStrip, LoadStrip, NoticeStrip, ReadingStrip
from app.ui.chat.changes import ChangeStrips
from app.ui.chat.commands import MessageCommands
from app.ui.chat.composer import Composer
from app.ui.chat.cost import CostNote
from app.ui.chat.header import Header, ModelButton
from app.ui.chat.pane import ChatPane
from app.ui.chat.transcript import Transcript
from app.ui.chat.welcome import Welcome
from app.ui.chat.word_branching import WordBranching
from app.ui.endpoint.line import EndpointLine
from app.ui.panel.branch_map import BranchMap
from app.ui.panel.figures import Figures
from app.ui.panel.panel import Panel
from app.ui.panes import Panes
from app.ui.shortcuts import add_shortcuts
from app.ui.sidebar.assembly import make_sidebar
from app.ui.sidebar.menus import chat_entries, pin_dialog
from app.ui.sidebar.sidebar import Sidebar
from app.ui.theme import apply_theme, reading_font
from app.ui.thinking import ChatThinking
from app.ui.widgets import Entries


class Window(QMainWindow):
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.preferences.now
        apply_theme(settings.theme)
        super().__init__()
        self.setWindowTitle("Branchline")
        self.setMinimumSize(QSize(760, 480))
        self._workspace = workspace
        self.sidebar = self._make_sidebar(workspace)
        self.chat = self._make_chat(workspace)
        self.panel = self._make_panel(workspace)
        make_settings = partial(menus.settings_pane, workspace)
        self.panes = Panes(self.sidebar, self.chat, self.panel, make_settings, workspace.preferences)
        self.setCentralWidget(self.panes)
        self.resize(1280, 820)
        self.restoreGeometry(settings.geometry)
        self.setFocusProxy(self.chat)
        self.setFocus()
        add_shortcuts(
            self, workspace.chats, workspace.message_actions, workspace.preferences, workspace.notices
        )
        self.sidebar.found.connect(self.chat.transcript.mark)
        workspace.models.dialog_wanted.connect(self._open_models)
        workspace.downloads.wanted.connect(self._open_models)
        workspace.preferences.look_changed.connect(self._restyle)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def open_settings(self) -> None:
        menus.settings_dialog(self, self._workspace).open()

    def open_new_pin(self) -> None:
        pin_dialog(self, self._workspace).open()

    def come_forward(self) -> None:
        if self.isMinimized():
            self.showNormal()
        self.raise_()
        self.activateWindow()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Typing that no other widget takes goes to the message box."""
        editor = self.chat.composer.editor
        if event.text().strip() and event.text().isprintable() and not editor.hasFocus():
            editor.setFocus()
            editor.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        geometry = bytes(self.saveGeometry().data())
        panes = bytes(self.panes.saveState().data())
        self._workspace.preferences.change(geometry=geometry, panes=panes)
        self._workspace.drafts.save()
        self.chat.keep_position()
        if not self._workspace.chats.saved.save():
            event.ignore()
            text = (
                "The latest changes to your chats are not saved. Free some disk space, or they will be lost."
            )
            self._workspace.faults.show_until_saved(Notice(text, "Quit anyway", QApplication.exit))

    def _make_sidebar(self, workspace: Workspace) -> Sidebar:
        sidebar = make_sidebar(self, workspace)
        sidebar.settings_wanted.connect(self.open_settings)
        sidebar.pin_wanted.connect(self.open_new_pin)
        return sidebar

    def _make_chat(self, workspace: Workspace) -> ChatPane:
        chats = workspace.chats
        models = workspace.models
        drafts = workspace.drafts
        header = Header(
            chats,
            ModelButton(models),
            lambda: self.panes.toggle_settings(),
            lambda: self.panes.toggle_panel(),
            self._chat_entries,
        )
        font = reading_font(workspace.preferences.now.zoom_percent)
        actions = workspace.message_actions
        predictions = Predictions(chats, workspace.worker, models, workspace.preferences)
        commands = MessageCommands(actions, models, WordBranching(actions, predictions, workspace.notices))
        transcript = Transcript(actions, workspace.edits, workspace.summaries, commands, font)
        welcome = Welcome(chats, models)
        welcome.repository_wanted.connect(self._open_repository)
        banners = Banners(
            NoticeStrip(workspace.notices),
            LoadStrip(models),
            ImportStrip(workspace.exchange),
            ReadingStrip(chats, drafts),
            ChangeStrips(chats, drafts, workspace.refreshing, workspace.pin_chats),
            branching=BranchingStrip(chats),
        )
        cost = CostNote(drafts, models)
        composer = Composer(drafts, actions, models, cost, ChatThinking(chats, models))
        chats.list_changed.connect(composer.refresh)
        pane = ChatPane(chats, workspace.replies, header, transcript, welcome, banners, composer)
        pane.files_dropped.connect(self._take_files)
        return pane

    def _make_panel(self, workspace: Workspace) -> Panel:
        entries = partial(menus.run_entries, self, workspace)
        branch_map = BranchMap(workspace.chats, workspace.pins, entries)
        figures = Figures(workspace.models, workspace.worker, EndpointLine(workspace.endpoint))
        figures.settings_wanted.connect(self.open_settings)
        panel = Panel(workspace.chats, workspace.models, branch_map, figures)
        panel.comparison_wanted.connect(lambda: menus.compare_dialog(self, workspace).open())
        workspace.overview_changed.connect(panel.refresh)
        return panel

    def _chat_entries(self) -> Entries:
        workspace = self._workspace
        entries = chat_entries(self, workspace, workspace.chats.current.chat.id)
        return {"Copy the whole chat": self.chat.copy_all, **entries}

    def _take_files(self, files: Sequence[Path]) -> None:
        """A model opens its dialog, another program's export is imported, and the rest is attached."""
        if len(files) == 1 and files[0].suffix.lower() == ".gguf":
            self._open_models(str(files[0]))
        elif len(files) == 1 and (files[0].suffix.lower() == ".zip" or files[0].name == "conversations.json"):
            self._workspace.exchange.import_from(files[0])
        else:
            self._workspace.drafts.attach(files)

    def _open_models(self, path: str) -> None:
        menus.models_dialog(self, self._workspace, path).open()

    def _open_repository(self, repository: str) -> None:
        menus.models_dialog(self, self._workspace).open_at_repository(repository)

    def _restyle(self) -> None:
        settings = self._workspace.preferences.now
        apply_theme(settings.theme)
        self.chat.restyle(reading_font(settings.zoom_percent))
