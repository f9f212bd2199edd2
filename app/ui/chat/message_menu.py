"""A message's menu."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QDateTime, QLocale, QPoint
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu

from app.ui.chat.commands import MessageCommands
from app.ui.widgets import literal, menu_of

if TYPE_CHECKING:
    from app.ui.chat.message import MessageView

_MAX_WORD_CHARACTERS = 30


def message_menu(commands: MessageCommands, view: "MessageView", pointed_at: QPoint | None = None) -> QMenu:
    """It begins with what can be done to the selection, and to the text at that global point."""
    menu = menu_of(view.window(), {})
    text = view.body.text
    available = commands.of(view.message)
    copy = QGuiApplication.clipboard().setText
    if selection := view.body.selection:
        menu.addAction("Copy the selection", lambda: copy(selection))
    if pointed_at and (address := text.anchorAt(text.mapFromGlobal(pointed_at))):
        menu.addAction("Copy the link's address", lambda: copy(address))
    if pointed_at and available and (word := commands.words.word_at(view, pointed_at)):
        offer = partial(commands.words.offer, view, word, text.point_below(word.start))
        menu.addAction(literal(f"Branch from “{word.text[:_MAX_WORD_CHARACTERS]}”…"), offer)
    menu.addSeparator()
    for command in available:
        menu.addAction(f"{command.name}\t{native(command.keys)}", partial(command.run, view))
    menu.addSeparator()
    menu.addAction(f"Written {when(view.message.created_at, has_date=True)}").setEnabled(False)
    view.destroyed.connect(menu.close)
    return menu


def when(seconds: float, has_date: bool = False) -> str:
    """In the user's own notation. Today's date is left out, unless it is asked for."""
    moment = QDateTime.fromSecsSinceEpoch(int(seconds))
    is_today = moment.date().toPython() == datetime.now().date()
    short = QLocale.FormatType.ShortFormat
    return (
        QLocale().toString(moment.time(), short)
        if is_today and not has_date
        else QLocale().toString(moment, short)
    )


def native(keys: str) -> str:
    """The first keys, as this system names them: Qt's Ctrl is Command on macOS."""
    return QKeySequence.listFromString(keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
