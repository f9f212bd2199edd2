"""Searching titles, the names of branches, and every message with its attached text."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import msgspec
from sqlite_utils import Database

from app.store import word_index
from app.store.tool_values import CallRecord
from app.store.values import SummaryRecord

MAX_HITS = 50  # among messages
MAX_NAME_HITS = 10  # among titles, and again among the names of branches

_MAX_CANDIDATES = 2000  # copies of one message could otherwise keep a search going
_LATEST_MESSAGES = 2000
_SPACE = re.compile(r"\s")
_BEFORE = 16
_AFTER = 100


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    time: float
    message_id: str = ""  # empty if the title matched
    snippet: str = ""
    word: str = ""  # as the snippet spells it, or else the title
    file_name: str = ""  # of the attachment that the snippet is from


def search(db: Database, query: str) -> list[Hit]:
    """Newest first. A title is a hit only if nothing within its chat is."""
    terms = query.replace("\0", " ").split()
    if not terms:
        return []
    phrase = " ".join(terms)
    within = [*islice(_branches_named(db, phrase), MAX_NAME_HITS), *_messages_holding(db, terms)]
    chat_ids = {hit.chat_id for hit in within}
    titled = [hit for hit in _chats_titled(db, phrase) if hit.chat_id not in chat_ids]
    return sorted([*titled, *within], key=lambda hit: hit.time, reverse=True)


def _chats_titled(db: Database, phrase: str) -> list[Hit]:
    rows = db.execute(
        """select id, title, updated_at from chats where instr(lower(title), lower(?))
           order by updated_at desc limit ?""",
        [phrase, MAX_NAME_HITS],
    )
    return [Hit(id, title, time, word=phrase) for id, title, time in rows]


def _branches_named(db: Database, phrase: str) -> Iterator[Hit]:
    """A message keeps its branch's name after the branch has gone on, but the name is then out of use."""
    rows = db.execute(
        """select chat_id, title, created_at, named.id, branch_name, section_name
           from messages as named indexed by messages_named join chats on chats.id = chat_id
           where (branch_name != '' or section_name != '')
           and (section_name != '' or not exists (select 1 from messages where parent_id = named.id))
           order by created_at desc"""
    ).fetchall()
    for chat_id, title, time, id, *names in rows:
        if name := next((name for name in names if phrase.casefold() in name.casefold()), ""):
            yield Hit(chat_id, title, time, id, name, phrase)


def _messages_holding(db: Database, terms: Sequence[str]) -> list[Hit]:
    """Branches copy messages, and a pin's chats copy the pin. Of such copies only the newest is a hit."""
    candidates = _newest_matches(db, word_index.expression(terms))
    hits: dict[tuple[str, str, str], Hit] = {}
    pinned_texts = set()
    with closing(candidates):
        for seq in islice(candidates, _MAX_CANDIDATES):
            chat_id, title, time, id, content, pin_id = db.execute(
                """select chat_id, title, created_at, messages.id, content, iif(pinned, pin_id, '')
                   from messages join chats on chats.id = chat_id where seq = ?""",
                [seq],
            ).fetchone()
            if pin_id and (pin_id, content) in pinned_texts:
                continue
            pinned_texts.add((pin_id, content))
            hit = _with_snippet(db, Hit(chat_id, title, time, id), content, terms)
            hits.setdefault((chat_id, hit.snippet, hit.file_name), hit)
            if len(hits) == MAX_HITS:
                break
    return list(hits.values())


def _newest_matches(db: Database, expression: str) -> Generator[int, None, None]:
    """Listing every message that holds a common word is slow, so the latest messages are tried first."""
    latest = db.execute(
        "select seq from messages indexed by messages_by_time order by created_at desc, seq desc limit ?",
        [_LATEST_MESSAGES],
    )
    recent = [seq for (seq,) in latest]
    rows = db.execute(
        "select rowid from words where words match ? and rowid between ? and ?",
        [expression, min(recent, default=0), max(recent, default=0)],
    )
    matching = {seq for (seq,) in rows}
    yield from (seq for seq in recent if seq in matching)
    older = db.execute(
        """select seq from messages indexed by messages_by_time
           where +seq in (select rowid from words where words match ?)
           order by created_at desc, seq desc limit -1 offset ?""",
        [expression, len(matching.intersection(recent))],
    )
    with closing(older):
        yield from (seq for (seq,) in older)


def _with_snippet(db: Database, hit: Hit, content: str, terms: Sequence[str]) -> Hit:
    """The index ignores accents, so a word may be found that cannot be pointed at."""
    pattern = re.compile("|".join(map(_pattern_of, terms)), re.IGNORECASE)
    for file_name, text in _texts_of(db, hit.message_id, content):
        if match := pattern.search(text):
            return replace(hit, snippet=_snippet(text, match.start()), word=match[0], file_name=file_name)
    return replace(hit, snippet=_snippet(content, 0))


def _texts_of(db: Database, message_id: str, content: str) -> Iterator[tuple[str, str]]:
    """The files are loaded only if the message's own text does not do."""
    yield "", content
    stored, call, summary = db.execute(
        """select attachments, coalesce(call, 'null'), coalesce(summary, 'null')
           from messages where id = ?""",
        [message_id],
    ).fetchone()
    beside = word_index.own_text(
        "",
        msgspec.json.decode(call, type=CallRecord | None),
        msgspec.json.decode(summary, type=SummaryRecord | None),
    )
    yield "", beside
    files = word_index.files_in(stored)
    yield from (("", file.name) for file in files)
    yield from ((file.name, file.text) for file in files)


def _pattern_of(term: str) -> str:
    """A term matches at the start of a word, in scripts that have spaces."""
    return re.escape(term) if word_index.ALONE.match(term) else rf"(?<![^\W_]){re.escape(term)}"


def _snippet(text: str, position: int) -> str:
    """It begins with a whole word, if one begins near enough."""
    start = max(0, position - _BEFORE)
    if start and (space := _SPACE.search(text, start - 1, position)):
        start = space.end()
    snippet = " ".join(text[start : position + _AFTER].split())
    return f"…{snippet}" if start else snippet
