"""The button on a chip that names how its file was read, and offers other ways."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolButton

from app.documents.document import Request
from app.documents.encodings import ENCODINGS
from app.documents.formats import MARKUP_NOTICE, is_web_page
from app.store.records import Attachment
from app.ui.theme import set_icon


class ReadAsButton(QToolButton):
    def __init__(self, file: Attachment, on_choice: Callable[[Request], None]) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._file = file
        self._on_choice = on_choice
        self._keeps_markup = is_web_page(file.name) and MARKUP_NOTICE not in file.notice
        self.setObjectName("muted")
        self.setAccessibleName("Read as")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        set_icon(self, "caret-down")
        if file.encoding:
            self.setText(ENCODINGS.get(file.encoding, file.encoding))
            self.setToolTip("The encoding is not certain. Choose another if the text looks wrong.")
        else:
            self.setText("HTML source" if self._keeps_markup else "Text only")
        self.clicked.connect(self._show_menu)

    def _show_menu(self) -> None:
        """The menu belongs to the window, because the chip is replaced whenever its token count changes."""
        file = self._file
        menu = QMenu(self.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def offer(text: str, encoding: str, keeps_markup: bool) -> None:
            request = Request(file.name, content=file.source, encoding=encoding, keeps_markup=keeps_markup)
            action = menu.addAction(text)
            action.setCheckable(True)
            action.setChecked(encoding == file.encoding and keeps_markup == self._keeps_markup)
            action.triggered.connect(partial(_choose, self._on_choice, request))

        if is_web_page(file.name):
            offer("Text only", file.encoding, keeps_markup=False)
            offer("HTML source", file.encoding, keeps_markup=True)
            menu.addSeparator()
        if file.encoding:
            for encoding, name in ENCODINGS.items():
                offer(name, encoding, self._keeps_markup)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))


def _choose(on_choice: Callable[[Request], None], request: Request, _is_checked: bool = False) -> None:
    on_choice(request)
