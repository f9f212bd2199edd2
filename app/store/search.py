"""Full-text search over every branch.

SQLite's tokenizer finds no words in scripts written without spaces, and drops `+` and `#`. Those
characters are therefore indexed one by one, and a query matches them as a phrase.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from sqlite_utils import Database

from app.store.records import Message

MAX_HITS = 50

_ALONE = re.compile(r"([+#\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff])")
_ROWS_PER_STATEMENT = 2000
_BEFORE = 24
_AFTER = 100


@dataclass(frozen=True)
class Hit:
    chat_id: str
    title: str
    message_id: str = ""  # empty if the title matched
    snippet: str = ""


def index(db: Database, messages: Iterable[Message]) -> None:
    """Many to a statement, since the index writes a segment for each statement."""
    rows = (
        (each.id, _spaced(" ".join([each.content, *(file.name for file in each.attachments)])))
        for each in messages
    )
    while chunk := list(islice(rows, _ROWS_PER_STATEMENT)):
        db.execute(
            f"""insert or replace into words (rowid, text)
                select seq, column2 from (values {", ".join(["(?, ?)"] * len(chunk))})
                join messages on id = column1 order by seq""",
            [value for row in chunk for value in row],
        )


def search(db: Database, query: str) -> list[Hit]:
    """Chats whose title holds the query, then the newest messages that hold all its words."""
    terms = query.replace("\0", " ").split()
    if not terms:
        return []
    titled = db.execute(
        "select id, title from chats where instr(lower(title), lower(?)) order by updated_at desc limit 10",
        [query.strip()],
    ).fetchall()
    phrases = ['"{}"'.format(_spaced(term).replace('"', '""')) for term in terms]
    found = db.execute(
        """select chats.id, title, messages.id, content
           from (select rowid from words where words match ? order by rowid desc limit ?) as found
           join messages on seq = found.rowid join chats on chats.id = chat_id order by seq desc""",
        [" ".join(phrases) + "*", MAX_HITS],
    )
    hits = [Hit(chat, title, message, _snippet(content, terms[0])) for chat, title, message, content in found]
    return [Hit(*row) for row in titled] + hits


def _spaced(text: str) -> str:
    return " ".join(_ALONE.split(text))


def _snippet(content: str, term: str) -> str:
    match = re.search(re.escape(term), content, re.IGNORECASE)
    start = max(0, match.start() - _BEFORE) if match else 0
    snippet = " ".join(content[start : start + _AFTER].split())
    return f"…{snippet}" if start else snippet
