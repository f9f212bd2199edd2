"""Importing a download, whole conversations at a time."""

import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import ijson

from app.documents.limits import MAX_FILE_BYTES
from app.exchange import own
from app.exchange.readers import chatgpt, claude, llama_cpp, lm_studio, open_webui
from app.exchange.sources import Member, json_values, members_of
from app.exchange.tree import Imported, Json
from app.store.library import AnyRecord, Library
from app.store.records import ChatRecord, Message, PinRecord
from engine.errors import RefusedError

# Enough for speed, and little enough that the window's own writes never wait long.
_MESSAGES_PER_COMMIT = 1000
_KNOWN = "ChatGPT, Claude, Open WebUI, LM Studio, llama.cpp's web UI or Branchline"


@dataclass
class Outcome:
    chats: int = 0
    messages: int = 0
    pins: int = 0
    known: int = 0  # chats and pins that were here already
    skipped: list[str] = field(default_factory=list)
    was_cancelled: bool = False

    def summary(self) -> str:
        def counted(count: int, noun: str) -> str:
            return f"{count:,} {noun}{'s' * (count != 1)}"

        pins = f", and {counted(self.pins, 'pin')}" * bool(self.pins)
        text = f"Imported {counted(self.chats, 'chat')} with {counted(self.messages, 'message')}{pins}."
        text += f" Here already: {self.known:,}." * bool(self.known)
        return (
            "Stopped. " * self.was_cancelled + text + f" Skipped: {len(self.skipped):,}." * bool(self.skipped)
        )


def import_from(path: Path, library: Library, proceed: Callable[[float], bool]) -> Outcome:
    """`proceed` is told the progress, and cancels by answering False."""
    try:
        with ExitStack() as resources:
            members = members_of(path, resources)
            outcome = _Import(members, library, proceed).run()
    except OSError as error:
        raise RefusedError(f"Could not read {path}: {error.strerror or error}.") from error
    if outcome == Outcome():
        if any(member.name.startswith("manifest-") for member in members):
            raise RefusedError(
                f"{path.name} holds only links. Download and import the conversations zip that it names."
            )
        raise RefusedError(f"{path.name} holds no conversations from {_KNOWN}.")
    return outcome


class _Import:
    def __init__(self, members: list[Member], library: Library, proceed: Callable[[float], bool]) -> None:
        self._members, self._library, self._proceed = members, library, proceed
        self._by_name = sorted(members, key=lambda member: member.name)
        self._outcome = Outcome()
        self._continued: list[Imported] = []  # chats that were here, and have gone on since
        self._batch: dict[str, AnyRecord] = {}

    def run(self) -> Outcome:
        self._library.db.execute("pragma wal_autocheckpoint = 16384")  # pages: fewer, larger syncs
        done, total = 0, sum(member.size for member in self._members) or 1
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
        return self._outcome

    def _read(self, member: Member) -> Iterator[int]:
        is_export = member.name.lower().endswith((".json", ".jsonl"))
        try:
            with member.open() as file:
                for value in llama_cpp.with_sessions_gathered(json_values(file)):
                    is_export |= isinstance(value, dict) and self._take(value)
                    yield file.tell()
        except (ijson.JSONError, UnicodeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            if is_export:
                cause = str(error).strip().splitlines()[0]
                self._outcome.skipped.append(
                    f"The rest of {member.name}: it is damaged or cut short ({cause})"
                )

    def _take(self, value: Json) -> bool:
        """False if it is nothing that any reader knows."""
        try:
            reader = next(
                (each for each in (own, claude, open_webui, llama_cpp, lm_studio) if each.recognises(value)),
                None,
            )
            if reader is None and not chatgpt.recognises(value):
                return False
            self._add(reader.read(value) if reader else chatgpt.read(value, self._find_file))
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            inner = next(
                (value[key] for key in ("chat", "conv", "pin") if isinstance(value.get(key), dict)), value
            )
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            self._outcome.skipped.append(
                f"'{inner.get('title') or inner.get('name') or 'Untitled'}': {cause}"
            )
        return True

    def _add(self, item: Imported | PinRecord) -> None:
        records: list[AnyRecord] = [item] if isinstance(item, PinRecord) else [item.chat, *item.messages]
        unknown = self._library.unknown(record.id for record in records)
        new = {
            record.id: record for record in records if record.id in unknown and record.id not in self._batch
        }
        self._batch |= new
        if isinstance(item, Imported) and item.chat.id not in new and item.chat.tip_id in new:
            self._continued.append(item)
        self._outcome.known += not new
        self._outcome.chats += sum(isinstance(record, ChatRecord) for record in new.values())
        self._outcome.messages += sum(isinstance(record, Message) for record in new.values())
        self._outcome.pins += sum(isinstance(record, PinRecord) for record in new.values())

    def _commit(self) -> None:
        self._library.add_all(list(self._batch.values()))
        for item in self._continued:
            chat = self._library.chat(item.chat.id)
            if chat and any(
                message.parent_id == chat.tip_id and message.id in self._batch for message in item.messages
            ):
                self._library.change(chat, tip_id=item.chat.tip_id, updated_at=item.chat.updated_at)
        self._batch, self._continued = {}, []

    def _find_file(self, id: str) -> bytes:
        """ChatGPT begins a file's name with its id."""
        index = bisect_left(self._by_name, id, key=lambda member: member.name)
        for member in self._by_name[index : index + 1]:
            if id and member.name.startswith(id) and member.size <= MAX_FILE_BYTES:
                with member.open() as file:
                    return file.read()
        return b""
