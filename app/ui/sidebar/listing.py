"""The sidebar's rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from app.control.chat_list import ChatList
from app.control.models import Models
from app.control.pins import Pins
from app.control.reply_streams import ReplyStreams
from app.store import summaries
from app.store.outline import branch_label
from app.store.search import search
from app.store.summaries import Summary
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


@dataclass(frozen=True)
class Listing:
    chats: ChatList
    pins: Pins
    models: Models
    replies: ReplyStreams

    def pin_rows(self) -> Iterator[Row]:
        held = {held.id: held for held in self.models.status.cache.held if held.pinned and held.usable}
        reading = self.pins.reading
        if self.pins.all:
            yield Row("heading", "Pins")
        for pin in self.pins.all.values():
            if state := held.get(pin.id):
                size = f"{short_count(state.tokens)} · {size_text(state.bytes)}"
            else:
                size = f"reading {reading.fraction:.0%}" if reading and reading.id == pin.id else "not held"
            yield Row("pin", pin.name, pin.id, trailing=size, place=state.place if state else Place.COLD)

    def chat_rows(self, archived: bool, limit: int) -> Iterator[Row]:
        today = date.today()
        saved = (summaries.archived if archived else summaries.ungrouped)(self.chats.saved.db, limit + 1)

        def group(chat: Summary) -> str:
            return "Starred" if chat.starred else date_group(date.fromtimestamp(chat.updated_at), today)

        temporary = [] if archived else summaries.ungrouped(self.chats.temporary.db, limit)
        groups = [
            ("Temporary", temporary),
            *((name, list(members)) for name, members in groupby(saved[:limit], group)),
        ]
        for name, members in groups:
            if members:
                yield Row("heading", name)
            for chat in members:
                yield from self._rows_of(chat)
        if len(saved) > limit:
            yield Row("more", "Show older chats", is_dim=True)
        if archived and not saved:
            yield Row("heading", "Nothing is archived")

    def hit_rows(self, query: str) -> list[Row]:
        hits = [hit for store in (self.chats.temporary, self.chats.saved) for hit in search(store.db, query)]
        rows = [
            Row("hit", hit.title or "New chat", f"{hit.chat_id}\0{hit.message_id}", hit.snippet)
            for hit in hits
        ]
        return rows or [Row("heading", "Nothing found")]

    def _rows_of(self, chat: Summary) -> Iterator[Row]:
        is_open = chat.id == self.chats.current.chat.id
        yield Row(
            "chat",
            chat.title or "New chat",
            chat.id,
            trailing="writing…" if self.replies.of(chat.id) else "",
            place=self.models.status.place_of(chat.tip_id or ""),
            is_open=is_open,
        )
        if is_open:
            yield from self._branch_rows()

    def _branch_rows(self) -> Iterator[Row]:
        conversation = self.chats.current
        leaves = conversation.leaves()
        if len(leaves) < 2:
            return
        for leaf in leaves:
            on_view = leaf.id == conversation.chat.tip_id
            yield Row(
                "branch",
                branch_label(conversation, leaf),
                leaf.id,
                icon="caret-left" if on_view else "",
                place=self.models.status.place_of(leaf.id),
                indent=_BRANCH_INDENT,
                is_dim=not on_view,
            )
