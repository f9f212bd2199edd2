"""A selection as plain text."""

from PySide6.QtGui import QTextCursor

from app.ui.markdown.formulas import LATEX
from app.ui.markdown.typesetter import IS_CUT_OFF

_IMAGE = "\ufffc"


def selected_text(selection: QTextCursor) -> str:
    """Each formula is its LaTeX, and a line that was cut to be laid out is whole again."""
    parts = []
    start = selection.selectionStart()
    block = selection.document().findBlock(start).next()
    while block.isValid() and block.position() <= selection.selectionEnd():
        if block.blockFormat().boolProperty(IS_CUT_OFF):
            parts.append(_text(selection, start, block.position() - 1))
            start = block.position()
        block = block.next()
    return "".join(parts) + _text(selection, start, selection.selectionEnd())


def _text(selection: QTextCursor, start: int, end: int) -> str:
    cursor = QTextCursor(selection)
    cursor.setPosition(start)
    cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
    text, *rest = cursor.selection().toPlainText().split(_IMAGE)
    cursor.setPosition(start)
    for part in rest:
        cursor = selection.document().find(_IMAGE, cursor)
        text += cursor.charFormat().stringProperty(LATEX) + part
    return text
