"""A message's text: selectable, as tall as it needs, and loading nothing by itself."""

import math
from bisect import bisect_right

from PySide6.QtCore import QMimeData, QPoint, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QFont,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCursor,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QTextBrowser, QTextEdit, QToolButton

from app.markdown.links import SCHEMES
from app.ui.copy_button import copy_button
from app.ui.markdown.blocks import Kind
from app.ui.markdown.copying import selected_text
from app.ui.markdown.decorations import decorate
from app.ui.markdown.document import StreamedDocument
from app.ui.markdown.parser import parse, plain
from app.ui.markdown.typed import plain_with_code
from app.ui.markdown.typesetter import typesetter
from app.ui.markdown.worker.client import worker
from app.ui.markdown.worker.jobs import Job
from app.ui.theme import colors


class TextView(QTextBrowser):
    def __init__(self, font: QFont, markdown: bool = True, muted: bool = False, code: bool = False) -> None:
        """With `code`, a short text that is not Markdown still shows its code blocks, as in a bubble."""
        super().__init__(openLinks=False)
        setter = typesetter(font.toString(), colors(), muted, self.devicePixelRatioF())
        as_typed = plain_with_code if code else plain
        self.content = StreamedDocument(self, parse if markdown else as_typed, setter)
        self._code_ground = QColor(colors().page if code else colors().raised)
        self.content.setLayoutEnabled(False)  # until the width is known, or it would be laid out twice
        self.setDocument(self.content)
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.setLineWrapColumnOrWidth(700)
        self.content.formulas.fit_to(700)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.anchorClicked.connect(self._open)
        self._marked = ""  # to highlight once the whole text is written
        self._copy_buttons: dict[int, QToolButton] = {}
        self._stepper = QTimer(self, singleShot=True, interval=0)
        self._stepper.timeout.connect(self._step)
        worker().answered.connect(self._on_answered)

    @property
    def is_complete(self) -> bool:
        """All the text is there, with its formulas and colours."""
        awaited = self.content.formulas.awaited or self.content.highlighter.awaited
        return self.content.is_written and not awaited and not self._stepper.isActive()

    def show_text(self, text: str) -> None:
        """A long text is set over several turns of the event loop."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text != self.content.text:
            self.content.follow(text)
            self._step()

    def write_all(self) -> None:
        """Without waiting for the event loop."""
        while not self.content.is_written:
            self._write()

    def select(self, start: int, end: int) -> None:
        cursor = QTextCursor(self.content)
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        self.setTextCursor(cursor)

    def point_below(self, position: int) -> QPoint:
        """On the screen, for a popup about the text at that position."""
        cursor = QTextCursor(self.content)
        cursor.setPosition(position)
        return self.mapToGlobal(self.cursorRect(cursor).bottomLeft() + QPoint(0, 3))

    def mark(self, query: str, current: int | None) -> QPoint | None:
        """Highlight a text wherever it occurs, and say where the current one is."""
        self._marked = "" if self.content.is_written else query
        selections = []
        cursor = QTextCursor(self.content)
        while query and not (cursor := self.content.find(query, cursor)).isNull():
            selection = QTextEdit.ExtraSelection()
            selection.cursor = cursor
            selection.format.setBackground(QColor(colors().found))
            selections.append(selection)
        chosen = selections[min(current, len(selections) - 1)] if selections and current is not None else None
        if chosen:
            chosen.format.setBackground(QColor(colors().accent))
            chosen.format.setForeground(QColor(colors().on_accent))
        self.setExtraSelections(selections)
        return self.cursorRect(chosen.cursor).center() if chosen else None

    def heightForWidth(self, width: int) -> int:
        if width != self.lineWrapColumnOrWidth():
            self.content.formulas.fit_to(width)
            self.setLineWrapColumnOrWidth(width)
        if width != self.content.textWidth():
            self.content.setTextWidth(width)
        self.content.setLayoutEnabled(True)
        return math.ceil(self.content.size().height()) if self.content.text else 0

    def sizeHint(self) -> QSize:
        return QSize(100, 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def loadResource(self, type: int, name: QUrl | str) -> QImage:
        return QImage()

    def createMimeDataFromSelection(self) -> QMimeData:
        data = QMimeData()
        data.setText(selected_text(self.textCursor()))
        return data

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.verticalScrollBar().setValue(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.heightForWidth(event.size().width())
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        numbers = self.content.numbers
        first = bisect_right(numbers, self.cursorForPosition(event.rect().topLeft()).blockNumber())
        last = bisect_right(numbers, self.cursorForPosition(event.rect().bottomRight()).blockNumber())
        visible = range(max(0, first - 2), min(last + 1, len(numbers)))
        with QPainter(self.viewport()) as painter:
            decorate(painter, self.content, visible, self._code_ground)
        for index in visible:
            if self.content.blocks[index].kind is Kind.CODE_HEADER:
                self._place_copy_button(index, round(self.content.box(index).top()))
        super().paintEvent(event)

    def _place_copy_button(self, header: int, top: int) -> None:
        if header not in self._copy_buttons:
            copy = copy_button("Copy the code", lambda: self.content.code_at(header))
            copy.setParent(self.viewport())
            copy.show()
            self._copy_buttons[header] = copy
        self._copy_buttons[header].move(self.width() - 32, max(0, top - 3))

    def _on_answered(self, job: Job) -> None:
        if job in (self.content.formulas.awaited, self.content.highlighter.awaited):
            self._add_answers()

    def _step(self) -> None:
        self._stepper.stop()
        if not self.content.is_written:
            self._write()
        if self._marked and self.content.is_written:
            self.mark(self._marked, None)
        self._add_answers()

    def _add_answers(self) -> None:
        height = self.content.size().height()
        cursor = QTextCursor(self.content)
        cursor.beginEditBlock()
        has_more_formulas = self.content.formulas.step()
        cursor.endEditBlock()
        has_more_colors = self.content.highlighter.step()
        if has_more_formulas or has_more_colors or not self.content.is_written:
            self._stepper.start()
        if self.content.size().height() != height:
            self.updateGeometry()

    def _write(self) -> None:
        selection = self.textCursor()
        anchor = selection.anchor()
        position = selection.position()
        self.content.step()
        if (self.textCursor().anchor(), self.textCursor().position()) != (anchor, position):
            end = self.content.characterCount() - 1
            self.select(min(anchor, end), min(position, end))
        for header in list(self._copy_buttons):
            if header >= len(self.content.blocks) or self.content.blocks[header].kind is not Kind.CODE_HEADER:
                self._copy_buttons.pop(header).deleteLater()
        self.updateGeometry()

    def _open(self, url: QUrl) -> None:
        if url.scheme() in SCHEMES:
            QDesktopServices.openUrl(url)
