"""The sidebar's rows."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby

from app.control.workspace import Workspace
from app.store.outline import branch_label
from app.store.search import search
from app.store.store import Summary
from app.ui.rows import Row
from app.ui.wording import short_count
from cache.report import Place, size_text

_BRANCH_INDENT = 16


def date_group(day: date, today: date) -> str:
    age = (today - day).days
    if age <= 1:
        return "Yesterday" if age == 1 else "Today"
    if age <= 30:
        return "Previous 7 days" if age <= 7 else "Previous 30 days"
    return day.strftime("%B %Y")


def pin_rows(workspace: Workspace) -> Iterator[Row]:
    held = {held.id: held for held in workspace.models.status.cache.held if held.pinned and held.usable}
    reading = workspace.pins.reading
    if workspace.pins.all:
        yield Row("heading", "Pins")
    for pin in workspace.pins.all.values():
        if state := held.get(pin.id):
            size = f"{short_count(state.tokens)} · {size_text(state.bytes)}"
        else:
            size = f"reading {reading.fraction:.0%}" if reading and reading.id == pin.id else "not held"
        yield Row("pin", pin.name, pin.id, trailing=size, place=state.place if state else Place.COLD)


def chat_rows(workspace: Workspace, archived: bool, limit: int) -> Iterator[Row]:
    chats, today = workspace.chats, date.today()
    saved = chats.saved.chats(archived, limit + 1)

    def group(chat: Summary) -> str:
        return "Starred" if chat.starred else date_group(date.fromtimestamp(chat.updated_at), today)

    temporary = [] if archived else chats.temporary.chats(False, limit)
    groups = [
        ("Temporary", temporary),
        *((name, list(members)) for name, members in groupby(saved[:limit], group)),
    ]
    for name, members in groups:
        if members:
            yield Row("heading", name)
        for chat in members:
            is_open = chat.id == chats.current.chat.id
            place = workspace.models.status.place_of(chat.tip_id or "")
            writing = "writing…" if workspace.replies.of(chat.id) and not is_open else ""
            yield Row(
                "chat", chat.title or "New chat", chat.id, trailing=writing, place=place, is_open=is_open
            )
            if is_open:
                yield from _branch_rows(workspace)
    if len(saved) > limit:
        yield Row("more", "Show older chats", is_dim=True)
    if archived and not saved:
        yield Row("heading", "Nothing is archived")


def _branch_rows(workspace: Workspace) -> Iterator[Row]:
    conversation = workspace.chats.current
    leaves = conversation.leaves()
    for leaf in leaves if len(leaves) > 1 else ():
        on_view = leaf.id == conversation.chat.tip_id
        yield Row(
            "branch",
            branch_label(conversation, leaf),
            leaf.id,
            icon="caret-left" if on_view else "",
            place=workspace.models.status.place_of(leaf.id),
            indent=_BRANCH_INDENT,
            is_dim=not on_view,
        )


def hit_rows(workspace: Workspace, query: str) -> list[Row]:
    chats = workspace.chats
    hits = [hit for store in (chats.temporary, chats.saved) for hit in search(store.db, query)]
    rows = [
        Row("hit", hit.title or "New chat", f"{hit.chat_id}\0{hit.message_id}", hit.snippet) for hit in hits
    ]
    return rows or [Row("heading", "Nothing found")]
