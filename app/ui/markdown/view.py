"""A message's text: selectable, as tall as it needs, and loading nothing by itself."""

import math
from bisect import bisect_right

from PySide6.QtCore import QMimeData, QPoint, QRectF, QSize, Qt, QTimer, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QFont,
    QGuiApplication,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCursor,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QTextBrowser, QTextEdit, QToolButton

from app.ui.markdown.blocks import Kind
from app.ui.markdown.document import StreamedDocument
from app.ui.markdown.parser import parse, plain
from app.ui.markdown.typesetter import CODE_PADDING, LATEX, QUOTE_INDENT, typesetter
from app.ui.theme import colors
from app.ui.widgets import icon_button

_CHARACTERS_PER_STEP = 2500  # a long text is set over several turns of the event loop
_OPENABLE = ("http", "https", "mailto")


class TextView(QTextBrowser):
    def __init__(self, font: QFont, markdown: bool = True, muted: bool = False) -> None:
        super().__init__(openLinks=False)
        setter = typesetter(font.toString(), colors(), muted, self.devicePixelRatioF())
        self.content = StreamedDocument(self, parse if markdown else plain, setter)
        self.setDocument(self.content)
        self.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.setLineWrapColumnOrWidth(700)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.anchorClicked.connect(self._open)
        self._wanted = ""
        self._copy_buttons: dict[int, QToolButton] = {}
        self._stepper = QTimer(self, singleShot=True, interval=0)
        self._stepper.timeout.connect(self._step)

    @property
    def is_complete(self) -> bool:
        return self.content.text == self._wanted

    def show_text(self, text: str) -> None:
        self._wanted = text.replace("\r\n", "\n").replace("\r", "\n")
        if not self.is_complete:
            self._step()

    def mark(self, query: str, current: int | None) -> QPoint | None:
        """Highlight a text wherever it occurs, and say where the current one is."""
        while query and not self.is_complete:
            self._step()
        selections, cursor = [], QTextCursor(self.content)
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
            self.setLineWrapColumnOrWidth(width)
        if width != self.content.textWidth():
            self.content.setTextWidth(width)
        return math.ceil(self.content.size().height()) if self._wanted else 0

    def sizeHint(self) -> QSize:
        return QSize(100, 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 0)

    def loadResource(self, type: int, name: QUrl | str) -> QImage:
        return QImage()

    def createMimeDataFromSelection(self) -> QMimeData:
        """Plain text, with each formula as its LaTeX."""
        cursor, probe = self.textCursor(), QTextCursor(self.content)
        probe.setPosition(cursor.selectionStart())
        first, *rest = cursor.selection().toPlainText().split("\ufffc")
        for part in rest:
            probe = self.content.find("\ufffc", probe)
            first += probe.charFormat().stringProperty(LATEX) + part
        data = QMimeData()
        data.setText(first)
        return data

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.verticalScrollBar().setValue(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.heightForWidth(event.size().width())
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, starts = event.rect(), self.content.starts
        first, last = (
            bisect_right(starts, self.cursorForPosition(point).position())
            for point in (area.topLeft(), area.bottomRight())
        )
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self.content.defaultFont())
            self._decorate(painter, range(max(0, first - 2), min(last + 1, len(starts))))
        super().paintEvent(event)

    def _decorate(self, painter: QPainter, visible: range) -> None:
        """Draw what is not text: list markers, quotation bars, rules, and the ground under code."""
        blocks, setter = self.content.blocks, self.content.typesetter
        code_from = None
        for index in visible:
            block, box = blocks[index], self._box(index)
            left = setter.left_edge(block)
            if block.marker:
                painter.setPen(QColor(setter.colors.muted))
                painter.drawText(
                    QRectF(0, box.top(), left - 7, box.height()), Qt.AlignmentFlag.AlignRight, block.marker
                )
            for depth in range(block.quoted):
                painter.fillRect(
                    QRectF(depth * QUOTE_INDENT, box.top(), 3, box.height() + 4), QColor(setter.colors.line)
                )
            if block.kind is Kind.RULE:
                painter.fillRect(QRectF(left, box.center().y(), self.width(), 1), QColor(setter.colors.line))
            if block.kind is Kind.CODE_HEADER:
                code_from = box.top() - (CODE_PADDING / 2 if index else 0)
                self._place_copy_button(index, round(box.top()))
            elif block.kind in (Kind.CODE, Kind.CODE_FOOTER) and code_from is None:
                code_from = box.top() - 100
            if code_from is not None and (block.kind is Kind.CODE_FOOTER or index == visible[-1]):
                bottom = (
                    box.top() + box.height() / 2 if block.kind is Kind.CODE_FOOTER else box.bottom() + 100
                )
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(setter.colors.raised))
                painter.drawRoundedRect(
                    QRectF(left, code_from, self.width() - left, bottom - code_from), 8, 8
                )
                code_from = None

    def _box(self, index: int) -> QRectF:
        return self.content.documentLayout().blockBoundingRect(
            self.content.findBlock(self.content.starts[index])
        )

    def _place_copy_button(self, header: int, top: int) -> None:
        if header not in self._copy_buttons:
            copy = icon_button(
                "copy",
                "Copy the code",
                lambda: QGuiApplication.clipboard().setText(self.content.code_at(header)),
            )
            copy.setParent(self.viewport())
            copy.show()
            self._copy_buttons[header] = copy
        self._copy_buttons[header].move(self.width() - 32, max(0, top - 3))

    def _step(self) -> None:
        shown = len(self.content.text) if self._wanted.startswith(self.content.text) else 0
        selection = self.textCursor()
        anchor, position = selection.anchor(), selection.position()
        self.content.follow(self._wanted[: shown + _CHARACTERS_PER_STEP])
        if (self.textCursor().anchor(), self.textCursor().position()) != (anchor, position):
            end = self.content.characterCount() - 1
            selection.setPosition(min(anchor, end))
            selection.setPosition(min(position, end), QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(selection)
        for header in list(self._copy_buttons):
            if header >= len(self.content.blocks) or self.content.blocks[header].kind is not Kind.CODE_HEADER:
                self._copy_buttons.pop(header).deleteLater()
        if not self.is_complete:
            self._stepper.start()
        self.updateGeometry()

    def _open(self, url: QUrl) -> None:
        if url.scheme() in _OPENABLE:
            QDesktopServices.openUrl(url)
