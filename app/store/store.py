"""Reading and writing records."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from app.store import erasures, word_index
from app.store.errors import DamagedError
from app.store.records import (
    ENDPOINT_PREFIX,
    ChatFolder,
    ChatRecord,
    Message,
    PinDraft,
    PinRecord,
    pin_draft_id,
)
from app.store.schema import open_database
from app.store.scrub import request_scrub

AnyRecord = ChatFolder | ChatRecord | Message | PinRecord | PinDraft
Record = TypeVar("Record", ChatFolder, ChatRecord, Message, PinRecord, PinDraft)

_TABLES: dict[type[AnyRecord], str] = {
    ChatFolder: "folders",
    ChatRecord: "chats",
    Message: "messages",
    PinRecord: "pins",
    PinDraft: "pin_drafts",
}
_JSON_COLUMNS = {
    *("approvals", "attachments", "call", "draft", "edits", "greetings", "messages"),
    *("passages", "sampling", "stats", "steering", "summary", "tools"),
}


class Store:
    """Adding and deleting succeed or raise. A change that cannot be written waits in memory."""

    def __init__(self, path: Path | None, on_unsaved: Callable[[sqlite3.Error], None] | None = None) -> None:
        """A store without a path is temporary. Without `on_unsaved`, a change that must wait raises."""
        self.temporary = path is None
        self.db = open_database(path)
        self._on_unsaved = on_unsaved
        self._unsaved: dict[str, tuple[AnyRecord, dict[str, Any]]] = {}

    def close(self) -> None:
        self.db.close()

    def mark_interrupted(self) -> None:
        """For replies that were being written when the last run ended."""
        for message in self._select(Message, "state = 'streaming'"):
            self.change(message, state="interrupted")

    def chat(self, id: str) -> ChatRecord | None:
        return next(iter(self._select(ChatRecord, "id = ?", id)), None)

    def every_chat(self) -> list[ChatRecord]:
        return self._select(ChatRecord, "true order by updated_at desc")

    def messages(self, chat_id: str) -> list[Message]:
        return self._select(Message, "chat_id = ? order by created_at, seq", chat_id)

    def pins(self) -> list[PinRecord]:
        return self._select(PinRecord, "true order by rowid")

    def pin_name(self, id: str) -> str:
        """Empty if there is no such pin."""
        return next((name for (name,) in self.db.execute("select name from pins where id = ?", [id])), "")

    def folders(self) -> list[ChatFolder]:
        return sorted(self._select(ChatFolder, "true"), key=lambda folder: folder.name.casefold())

    def pin_drafts(self) -> list[PinDraft]:
        return self._select(PinDraft, "true")

    def unknown(self, ids: Iterable[str]) -> set[str]:
        """The ids that should name a stored chat, message, pin or folder, and do not."""
        rows = self.db.execute(
            """select value from json_each(?)
               where value not in (select id from messages) and value not in (select id from pins)
               and value not in (select id from chats) and value not in (select id from folders)""",
            [msgspec.json.encode([id for id in ids if not id.startswith(ENDPOINT_PREFIX)]).decode()],
        )
        return {id for (id,) in rows}

    def add(self, record: Record) -> Record:
        self.add_all([record])
        return record

    def add_missing(self, records: Sequence[AnyRecord]) -> None:
        unknown = self.unknown(record.id for record in records)
        self.add_all([record for record in records if record.id in unknown])

    def add_all(self, records: Sequence[AnyRecord]) -> None:
        """In one transaction. Parents must come before their children."""
        with self.atomic():
            for kind in _TABLES:
                self._insert(kind, (record for record in records if isinstance(record, kind)))
            erasures.withdraw(self.db.conn, (record.id for record in records))
            word_index.index(self.db, [record for record in records if isinstance(record, Message)])

    def change(self, record: Record, **changes: Any) -> Record:
        changed = self.change_later(record, **changes)
        if not self.db.conn.in_transaction:
            self.save()
        return changed

    def change_later(self, record: Record, **changes: Any) -> Record:
        """The change is written with the next transaction, or by `save`."""
        changed = msgspec.structs.replace(record, **changes)
        self._unsaved[changed.id] = changed, self._unsaved_of(changed.id) | changes
        return changed

    def revise(self, pin: PinRecord, **changes: Any) -> PinRecord:
        """A change after which the earlier text must be in no file. It succeeds or raises."""
        with self.atomic():
            erasures.record(self.db.conn, "edited", [pin.id])
            request_scrub(self.db.conn)
            return self.change(pin, **changes)

    def save(self) -> bool:
        """Write the changes that wait. False if they must go on waiting."""
        try:
            if self._unsaved:
                with self.atomic():
                    pass
        except sqlite3.Error as error:
            if self._on_unsaved is None:
                raise
            self._on_unsaved(error)
        return not self._unsaved

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """One transaction, which also writes the changes that wait."""
        waiting = dict(self._unsaved)
        try:
            with self.db.atomic():
                # A transaction that reads first fails at once if another writes; this one waits its turn.
                self.db.execute("delete from deletions where false")
                yield
                for record, changes in self._unsaved.values():
                    self._update(record, changes)
            waiting = {}
        finally:
            self._unsaved = waiting

    def delete(self, records: Sequence[ChatFolder | ChatRecord | Message | PinRecord]) -> None:
        """Deleting a chat or a message also deletes the messages below it."""
        ids = {record.id for record in records}
        chat_ids = {record.chat_id for record in records if isinstance(record, Message)}
        with self.atomic():
            erasures.remove_rows(self.db.conn, ids)
            for record in records:
                if isinstance(record, PinRecord):
                    self.change_later(PinDraft(pin_draft_id(record.id)))
            erasures.record(self.db.conn, "deleted", ids)
            erasures.record(self.db.conn, "edited", chat_ids - ids)
            request_scrub(self.db.conn)

    def discard(self, chat: ChatRecord) -> None:
        """Remove a blank chat. It has no words of its own, so nothing is scrubbed for it."""
        with self.atomic():
            erasures.remove_rows(self.db.conn, [chat.id])
            erasures.record(self.db.conn, "unused", [chat.id])

    def _insert(self, kind: type[AnyRecord], records: Iterable[AnyRecord]) -> None:
        columns = kind.__struct_fields__
        rows = (list(map(_stored, columns, msgspec.structs.astuple(record))) for record in records)
        marks = ", ".join("?" * len(columns))
        self.db.conn.executemany(f"insert into {_TABLES[kind]} ({', '.join(columns)}) values ({marks})", rows)

    def _update(self, record: AnyRecord, changes: dict[str, Any]) -> None:
        if isinstance(record, PinDraft):
            self.db.execute("delete from pin_drafts where id = ?", [record.id])
            if record != PinDraft(record.id):
                self._insert(PinDraft, [record])
            return
        stored: list[object] = list(map(_stored, changes, changes.values()))
        assignments = ", ".join(f"{name} = ?" for name in changes)
        self.db.execute(
            f"update {_TABLES[type(record)]} set {assignments} where id = ?", [*stored, record.id]
        )
        if isinstance(record, Message) and changes.keys() & {"state", "summary"}:
            word_index.index(self.db, [record])

    def _unsaved_of(self, id: str) -> dict[str, Any]:
        return self._unsaved[id][1] if id in self._unsaved else {}

    def _select(self, kind: type[Record], where: str, *values: object) -> list[Record]:
        rows = list(self.db.query(f"select * from {_TABLES[kind]} where {where}", values))
        try:
            for column in _JSON_COLUMNS.intersection(kind.__struct_fields__):
                for row in rows:
                    row[column] = row[column] and msgspec.json.decode(row[column])
            records = [msgspec.convert(row, kind, strict=False) for row in rows]
        except msgspec.DecodeError as error:
            raise DamagedError(f"a row of {_TABLES[kind]} cannot be read") from error
        if self._unsaved:
            return [msgspec.structs.replace(record, **self._unsaved_of(record.id)) for record in records]
        return records


def _stored(column: str, value: object) -> object:
    if column in _JSON_COLUMNS and value is not None:
        return msgspec.json.encode(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value
