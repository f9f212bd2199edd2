"""The passages that a reply was given, and the dialog that shows one in its surroundings."""

from bisect import bisect_right
from collections.abc import Sequence
from html import escape
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QLabel, QPlainTextEdit

from app.control.indexing import DOWNLOAD_LABEL, Indexing
from app.passages.branch import file_of, sources_of
from app.store.message_tree import MessageTree
from app.store.records import Attachment, Message, Passage
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import button, having, label, row

_SURROUNDING_CHARACTERS = 3000  # on each side of a passage, and never beyond its page


def sources_under(conversation: MessageTree, message: Message, indexing: Indexing) -> "Sources | None":
    """A reply that only calls tools has none: they are listed under the answer that follows."""
    if message.role != "assistant" or not message.content:
        return None
    path = conversation.path(message.parent_id)
    passages = sources_of(path)
    return Sources(path, passages, indexing) if passages else None


class Sources(QLabel):
    """Each file is named once, the one with the best passage first, and each place in it is a link."""

    def __init__(self, path: Sequence[Message], passages: Sequence[Passage], indexing: Indexing) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.setObjectName("muted")
        self.setAccessibleName("Sources")
        self.setMinimumWidth(1)  # a long path must not widen the transcript
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.LinksAccessibleByMouse | Qt.TextInteractionFlag.LinksAccessibleByKeyboard
        )
        self._path = path
        self._indexing = indexing
        self._places = _by_place(passages)
        by_file = groupby(enumerate(self._places), lambda pair: pair[1][0].name)
        files = (
            f"{escape(name)}: " + ", ".join(_link(number, place[0]) for number, place in places)
            for name, places in by_file
        )
        self.setText("Sources · " + " · ".join(files))
        self.linkActivated.connect(self._show_place)

    def _show_place(self, number: str) -> None:
        passages = self._places[int(number)]
        title = f"{passages[0].name}, {passages[0].place}"
        dialog = Dialog(self, title)
        view = having(QPlainTextEdit(readOnly=True), accessibleName=title)
        offer = row()
        if self._indexing.can_download:
            download = button(DOWNLOAD_LABEL, self._indexing.download)
            download.clicked.connect(dialog.accept)
            offer.addWidget(download)
        about = label(f"{title}. The model got what is marked.", "muted", wrap=True)
        dialog.fill(about, view, beside_buttons=offer)
        dialog.resize(720, 540)
        dialog.open()
        _write(view, _pieces(file_of(self._path, passages[0]), passages))


def _by_place(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Passages of one page share a link."""
    files: dict[str, dict[str, list[Passage]]] = {}
    for passage in passages:
        files.setdefault(passage.name, {}).setdefault(passage.place, []).append(passage)
    return [sorted(place, key=lambda each: each.start) for file in files.values() for place in file.values()]


def _link(number: int, passage: Passage) -> str:
    return f'<a href="{number}">{escape(passage.place).replace(" ", "&nbsp;")}</a>'


def _pieces(file: Attachment | None, passages: Sequence[Passage]) -> list[tuple[str, bool]]:
    """Each piece of text with whether it is marked. Without the file, there are only the passages."""
    if file is None:
        return [(f"{passage.text}\n", True) for passage in passages]
    page = bisect_right(file.page_starts, passages[0].start)
    page_start, page_end = (0, *file.page_starts, len(file.text))[page : page + 2]
    pieces = []
    end = page_start
    for passage in passages:
        pieces.append((file.text[end : passage.start][-_SURROUNDING_CHARACTERS:], False))
        pieces.append((passage.text[max(0, end - passage.start) :], True))
        end = max(end, passage.start + len(passage.text))
    return [*pieces, (file.text[end:page_end][:_SURROUNDING_CHARACTERS], False)]


def _write(view: QPlainTextEdit, pieces: Sequence[tuple[str, bool]]) -> None:
    """The view is left at the first marked piece."""
    marked = QTextCharFormat()
    tint = view.palette().link().color()
    tint.setAlphaF(0.25)
    marked.setBackground(tint)
    cursor = QTextCursor(view.document())
    starts = []
    for text, is_marked in pieces:
        if is_marked:
            starts.append(cursor.position())
        cursor.insertText(text, marked if is_marked else QTextCharFormat())
    for position in (cursor.position(), starts[0]):  # from below, so that it comes to rest at the top
        cursor.setPosition(position)
        view.setTextCursor(cursor)
