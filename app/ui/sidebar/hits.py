"""What a search finds, as rows of the sidebar."""

from datetime import date

from PySide6.QtWidgets import QWidget

from app.control.chat_list import ChatList
from app.store.hit_branches import branches_of
from app.store.records import is_plausible_time
from app.store.search import Hit, search
from app.ui.dialogs.simple import show_text
from app.ui.rows import Row

_SEPARATOR = "\0"


def hit_rows(chats: ChatList, query: str, names_branches: bool) -> list[Row]:
    """Naming the branches takes a look at each chat's tree, so it can be left until typing pauses."""
    hits: list[Hit] = []
    branches: dict[str, str] = {}
    for store in (chats.temporary, chats.saved):
        found = search(store.db, query)
        hits += found
        if names_branches:
            branches |= branches_of(store, found)
    hits.sort(key=lambda hit: hit.time, reverse=True)
    rows = [_row_of(hit, branches.get(hit.message_id, "")) for hit in hits]
    return rows or [Row("heading", "Nothing found")]


def open_hit(parent: QWidget, chats: ChatList, row: Row) -> str:
    """Returns the id of its message. A hit in attached text also opens that file at the word."""
    chat_id, message_id, file_name = row.id.split(_SEPARATOR, 2)
    chats.open(chat_id)
    chats.go_to(message_id)
    message = chats.current.messages.get(message_id)
    files = [file for file in message.attachments if file.name == file_name] if message else []
    if file := next((file for file in files if row.mark in file.text), None):
        show_text(parent, file.name, file.text, row.mark)
    return message_id


def _row_of(hit: Hit, branch: str) -> Row:
    where = (hit.file_name and f"in {hit.file_name}", branch and f"on {branch}")
    return Row(
        "hit",
        hit.title or "New chat",
        _SEPARATOR.join((hit.chat_id, hit.message_id, hit.file_name)),
        hit.snippet,
        note=" · ".join(filter(None, (_day(hit.time), *where))),
        mark=hit.word,
    )


def _day(time: float) -> str:
    """An imported message may have no time."""
    if not is_plausible_time(time):
        return ""
    day = date.fromtimestamp(time)
    return f"{day.day} {day:%b}" if day.year == date.today().year else f"{day.day} {day:%b %Y}"
