"""Importing a download, whole conversations at a time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec

from app.documents.limits import MAX_FILE_BYTES
from app.exchange import own
from app.exchange.json_stream import DamagedJsonError, Undecodable, json_values
from app.exchange.outcome import Outcome
from app.exchange.readers import (
    character_cards,
    chatgpt,
    claude,
    jan,
    llama_cpp,
    lm_studio,
    open_webui,
    silly_tavern,
)
from app.exchange.sources import ZIP_ERRORS, Member, members_of
from app.exchange.tree import Imported, Json, beginning_with
from app.store import erasures
from app.store.records import ChatFolder, ChatRecord, Message, PinRecord
from app.store.store import AnyRecord, Store
from engine.errors import RefusedError

# Enough for speed, and little enough that the window's own writes never wait long.
_MESSAGES_PER_COMMIT = 1000
_KNOWN = "ChatGPT, Claude, Open WebUI, LM Studio, SillyTavern, Jan, llama.cpp's web UI or Branchline"
# Exports and file managers add these, and they hold nothing that a chat lacks.
_HOUSEKEEPING = {
    "chat.html",
    "export_manifest.json",
    "message_feedback.json",
    "shared_conversations.json",
    jan.THREAD_FILE,
    "user.json",
    "users.json",
    ".DS_Store",
    "desktop.ini",
    "Thumbs.db",
}


def import_from(
    path: Path, store: Store, proceed: Callable[[float], bool], restore_deleted: bool = False
) -> Outcome:
    """`proceed` is told the progress, and cancels by answering False."""
    try:
        with ExitStack() as resources:
            members = members_of(path, resources)
            members = [each for each in members if not silly_tavern.is_backup(each.name)] or members
            outcome = _Import(members, store, proceed, restore_deleted).run()
    except OSError as error:
        raise RefusedError(f"Could not read {path}: {error.strerror or error}.") from error
    if outcome == Outcome(unknown_files=outcome.unknown_files):
        if any(member.name.startswith("manifest-") for member in members):
            raise RefusedError(
                f"{path.name} holds only links. Download and import the conversations zip that it names."
            )
        raise RefusedError(f"{path.name} holds no conversations from {_KNOWN}.")
    return outcome


class _Import:
    def __init__(
        self, members: list[Member], store: Store, proceed: Callable[[float], bool], restore_deleted: bool
    ) -> None:
        self._restore_deleted = restore_deleted
        self._members = members
        self._store = store
        self._proceed = proceed
        self._by_name = sorted(members, key=lambda member: member.name)
        self._outcome = Outcome()
        self._continued: list[Imported] = []  # chats that were here, and have gone on since
        self._batch: dict[str, AnyRecord] = {}
        self._used: set[Member] = set()  # those that held chats, or were attached to one
        self._jan_threads = jan.threads_among(members)
        self._pins = {pin.name: pin for pin in store.pins()}

    def run(self) -> Outcome:
        self._store.db.execute("pragma wal_autocheckpoint = 16384")  # pages: fewer, larger syncs
        done = 0
        total = sum(member.size for member in self._members) or 1
        for member in self._members:
            for position in self._read(member):
                if len(self._batch) >= _MESSAGES_PER_COMMIT:
                    self._commit()
                if not self._proceed((done + position) / total):
                    self._outcome.was_cancelled = True
                    break
            if self._outcome.was_cancelled:
                break
            done += member.size
        self._commit()
        if not self._outcome.was_cancelled:
            unused = (member.name for member in self._members if member not in self._used)
            self._outcome.unknown_files = [name for name in unused if name not in _HOUSEKEEPING]
        return self._outcome

    def _read(self, member: Member) -> Iterator[int]:
        unknown_titles = []
        try:
            with member.open() as file:
                for value in self._values_in(member, file):
                    if isinstance(value, dict) and self._take(value):
                        self._used.add(member)
                    elif isinstance(value, dict):
                        unknown_titles.append(_title(value))
                    yield file.tell()
        except (DamagedJsonError, *ZIP_ERRORS) as error:
            if member in self._used or member.name.lower().endswith((".json", ".jsonl", ".png")):
                self._used.add(member)
                self._outcome.files_by_damage[str(error) or "it ends too soon"].append(member.name)
        if unknown_titles and member in self._used:
            self._outcome.titles_by_cause["its format is unknown"] += unknown_titles

    def _values_in(self, member: Member, file: IO[bytes]) -> Iterator[Any]:
        """A chat that is written as lines comes as one value."""
        values = llama_cpp.with_sessions_gathered(chain(character_cards.in_picture(file), json_values(file)))
        values = jan.with_thread_gathered(values, self._jan_threads)
        return silly_tavern.with_chat_gathered(values, member.name)

    def _take(self, value: Json) -> bool:
        """False if it is nothing that any reader knows."""
        readers = (own, claude, open_webui, llama_cpp, lm_studio, silly_tavern, jan, character_cards)
        reader = next((each for each in readers if each.recognises(value)), None)
        if reader is None and not chatgpt.recognises(value):
            return False
        try:
            if isinstance(value, Undecodable):
                raise ValueError("some of its text is not UTF-8")
            if reader is own:  # NaN and infinity, which cannot be stored, become null and so are refused
                value = msgspec.json.decode(msgspec.json.encode(value))
            self._add(reader.read(value) if reader else chatgpt.read(value, self._find_file))
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            self._outcome.titles_by_cause[cause].append(_title(value))
        return True

    def _add(self, item: Imported | PinRecord | ChatFolder) -> None:
        if isinstance(item, Imported) and item.character:
            item = self._with_card(item)
        records: list[AnyRecord] = [item.chat, *item.messages] if isinstance(item, Imported) else [item]
        unknown = self._store.unknown(record.id for record in records)
        deleted = set() if self._restore_deleted else self._deleted_among(records)
        unknown -= deleted
        new = {
            record.id: record for record in records if record.id in unknown and record.id not in self._batch
        }
        self._batch |= new
        if isinstance(item, PinRecord) and new:
            self._pins[item.name] = item
        if isinstance(item, Imported) and item.chat.id not in new and item.chat.tip_id in new:
            self._continued.append(item)
        if isinstance(item, ChatFolder):
            return
        self._outcome.deleted += bool(deleted)
        self._outcome.known += not new and not deleted
        self._outcome.chats += sum(isinstance(record, ChatRecord) for record in new.values())
        self._outcome.messages += sum(isinstance(record, Message) for record in new.values())
        self._outcome.pins += sum(isinstance(record, PinRecord) for record in new.values())

    def _with_card(self, item: Imported) -> Imported:
        """A chat that is here already keeps the beginning that it has."""
        pin = self._pins.get(item.character)
        known = self._store.chat(item.chat.id)
        return beginning_with(item, pin) if pin and (known is None or known.pin_id == pin.id) else item

    def _deleted_among(self, records: list[AnyRecord]) -> set[str]:
        """The ids of those that the user deleted, and of all that would hang from them."""
        deleted = erasures.among(self._store.db.conn, (record.id for record in records), "deleted")
        for record in records:
            if isinstance(record, Message) and (record.chat_id in deleted or record.parent_id in deleted):
                deleted.add(record.id)
        return deleted

    def _commit(self) -> None:
        self._store.add_all(list(self._batch.values()))
        for item in self._continued:
            chat = self._store.chat(item.chat.id)
            if chat and any(
                message.parent_id == chat.tip_id and message.id in self._batch for message in item.messages
            ):
                self._store.change(chat, tip_id=item.chat.tip_id, updated_at=item.chat.updated_at)
        self._batch = {}
        self._continued = []

    def _find_file(self, id: str) -> bytes:
        """ChatGPT begins a file's name with its id."""
        index = bisect_left(self._by_name, id, key=lambda member: member.name)
        for member in self._by_name[index : index + 1]:
            if id and member.name.startswith(id) and member.size <= MAX_FILE_BYTES:
                with suppress(*ZIP_ERRORS), member.open() as file:
                    self._used.add(member)
                    return file.read()
        return b""


def _title(value: Json) -> str:
    keys = ("chat", "conv", "pin", "folder", "data")
    inner = next((value[key] for key in keys if isinstance(value.get(key), dict)), value)
    return " ".join(str(inner.get("title") or inner.get("name") or "Untitled").split())
