"""The sidebar's rows: pins and folders with their chats, the other chats by date, and the archive."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import groupby

from app.control.chat_list import ChatList
from app.control.filing import Filing
from app.control.models import Models
from app.control.pins import Pins
from app.control.places import place_of_branch
from app.control.refreshing import Refreshing
from app.control.reply_streams import ReplyStreams
from app.documents.document import counted
from app.store import summaries
from app.store.for_engine import is_from_endpoint
from app.store.records import PinRecord
from app.store.summaries import Summary
from app.ui.rows import Row
from app.ui.sidebar.branches import INDENT, branch_rows
from app.ui.wording import short_count
from cache.report import EntryInfo, Place, size_text

# How many rows a list has until the user asks for more.
_PAGE = 100
_PAGE_UNDER_PIN = 5
_PAGE_IN_FOLDER = 20
_PAGE_OF_BRANCHES = 8
_PAGE_OF_PINS = 8
_GROWTH = 3
_PINS = "pins"  # the id of the row that shows more of them


def date_group(day: date, today: date) -> str:
    age = (today - day).days
    if age <= 1:
        return "Yesterday" if age == 1 else "Today"
    if age <= 30:
        return "Previous 7 days" if age <= 7 else "Previous 30 days"
    return day.strftime("%B %Y")


@dataclass(frozen=True)
class Listing:
    chats: ChatList
    pins: Pins
    filing: Filing
    refreshing: Refreshing
    models: Models
    replies: ReplyStreams
    _pages: dict[str, int] = field(default_factory=dict)  # by the id of a list's "more" row

    def rows(self) -> list[Row]:
        temporary = summaries.ungrouped(self.chats.temporary.db, _PAGE)
        return [
            *self._pin_rows(),
            *self._folder_rows(),
            *self._under_heading("Temporary", temporary),
            *self._dated_rows(partial(summaries.ungrouped, self.chats.saved.db)),
        ]

    def archive_rows(self) -> list[Row]:
        rows = list(self._dated_rows(partial(summaries.archived, self.chats.saved.db)))
        return rows or [Row("heading", "Nothing is archived")]

    def show_more(self, id: str) -> None:
        self._pages[id] = self._pages.get(id, 1) * _GROWTH

    def _limit(self, id: str, page: int) -> int:
        return page * self._pages.get(id, 1)

    def _pin_rows(self) -> Iterator[Row]:
        """The user's held pins are always shown. Of many others, those that were used or made last are."""
        held = {held.id: held for held in self.models.status.cache.held if held.pinned and held.usable}
        pins = self.pins.all.values()
        last_uses = summaries.last_use_of_pins(self.chats.saved.db)
        by_use = sorted(pins, key=lambda pin: last_uses.get(pin.id, 0))
        shown_ids = {pin.id for pin in by_use[-self._limit(_PINS, _PAGE_OF_PINS) :]}
        shown_ids |= {pin.id for pin in pins if pin.is_held and not is_from_endpoint(pin)}
        if pins:
            yield Row("heading", "Pins")
        for pin in pins:
            if pin.id in shown_ids:
                yield from self._rows_of_pin(pin, held.get(pin.id))
        if hidden_count := len(pins) - len(shown_ids):
            yield Row("more", f"Show {counted(hidden_count, 'more pin')}", _PINS, is_dim=True)

    def _rows_of_pin(self, pin: PinRecord, state: EntryInfo | None) -> Iterator[Row]:
        limit = self._limit(pin.id, _PAGE_UNDER_PIN)
        chats = summaries.under_pin(self.chats.saved.db, pin.id, limit + 1)
        yield Row(
            "pin",
            pin.name,
            pin.id,
            trailing=self._in_words(pin, state),
            place=state.place if state else Place.COLD,
            expanded=not pin.is_collapsed if chats else None,
        )
        if outdated := self.refreshing.outdated_in_pin(pin):
            text = f"Refresh {counted(len(outdated), 'changed file')}"
            yield Row("refresh", text, pin.id, glyph="arrows-clockwise", indent=INDENT, is_dim=True)
        yield from self._group(pin.id, chats, limit, pin.is_collapsed)

    def _in_words(self, pin: PinRecord, state: EntryInfo | None) -> str:
        reading = self.pins.reading
        if reading and reading.id == pin.id:
            return f"reading {reading.fraction:.0%}"
        if state:
            return f"{short_count(state.tokens)} · {size_text(state.bytes)}"
        return "not held" if pin.is_held else ""

    def _folder_rows(self) -> Iterator[Row]:
        if self.filing.folders:
            yield Row("heading", "Folders")
        for folder in self.filing.folders.values():
            limit = self._limit(folder.id, _PAGE_IN_FOLDER)
            chats = summaries.in_folder(self.chats.saved.db, folder.id, limit + 1)
            expanded = not folder.is_collapsed if chats else None
            trailing = "" if chats else "empty"
            yield Row("folder", folder.name, folder.id, trailing=trailing, glyph="folder", expanded=expanded)
            yield from self._group(folder.id, chats, limit, folder.is_collapsed)

    def _group(self, id: str, chats: Sequence[Summary], limit: int, is_collapsed: bool) -> Iterator[Row]:
        """A collapsed group still shows the open chat."""
        for chat in chats[:limit]:
            if not is_collapsed or chat.id == self.chats.current.chat.id:
                yield from self._rows_of(chat, id)
        if len(chats) > limit and not is_collapsed:
            yield Row("more", "Show older chats", id, indent=INDENT, is_dim=True)

    def _dated_rows(self, select: Callable[[int], list[Summary]]) -> Iterator[Row]:
        today = date.today()
        limit = self._limit("", _PAGE)
        chats = select(limit + 1)

        def heading(chat: Summary) -> str:
            return "Starred" if chat.starred else date_group(date.fromtimestamp(chat.updated_at), today)

        for name, members in groupby(chats[:limit], heading):
            yield from self._under_heading(name, list(members))
        if len(chats) > limit:
            yield Row("more", "Show older chats", is_dim=True)

    def _under_heading(self, name: str, chats: Sequence[Summary]) -> Iterator[Row]:
        if chats:
            yield Row("heading", name)
        for chat in chats:
            yield from self._rows_of(chat)

    def _rows_of(self, chat: Summary, group_id: str = "") -> Iterator[Row]:
        """A chat names its pin wherever it is not under it."""
        is_open = chat.id == self.chats.current.chat.id
        indent = INDENT if group_id else 0
        pin = self.pins.all.get(chat.pin_id) if chat.pin_id != group_id else None
        yield Row(
            "chat",
            chat.title or "New chat",
            chat.id,
            trailing="writing…" if self.replies.of(chat.id) else (pin.name if pin else ""),
            icon="star" if chat.starred and group_id else "",
            place=self._place_of(chat.tip_id or ""),
            indent=indent,
            is_open=is_open,
        )
        if is_open:
            limit = self._limit(chat.id, _PAGE_OF_BRANCHES)
            yield from branch_rows(self.chats, self._place_of, indent + INDENT, limit)

    def _place_of(self, tip_id: str) -> Place:
        stream = self.replies.streams.get(tip_id)
        status = self.models.status
        return place_of_branch(status, stream.conversation, tip_id) if stream else status.place_of(tip_id)
