"""The full-text index of messages and their attached files.

SQLite's tokenizer finds no words in scripts written without spaces, and drops `+` and `#`. Those
characters are therefore indexed one by one, and a query matches them as a phrase.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

import msgspec
from sqlite_utils import Database

from app.store.records import Attachment, Message
from app.store.tool_values import CallRecord
from app.store.values import SummaryRecord

ALONE = re.compile(r"([+#\u0e00-\u0eff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff])")
_ROWS_PER_STATEMENT = 2000


class FileText(msgspec.Struct):
    """The searched part of a stored attachment. Decoding it passes over images."""

    name: str
    text: str = ""


def index(db: Database, messages: Iterable[Message]) -> None:
    """Many to a statement, since the index writes a segment for each statement."""
    rows = (
        (each.id, _indexed(own_text(each.content, each.call, each.summary), each.attachments))
        for each in messages
    )
    while chunk := list(islice(rows, _ROWS_PER_STATEMENT)):
        db.execute(
            f"""insert or replace into words (rowid, text)
                select seq, column2 from (values {", ".join(["(?, ?)"] * len(chunk))})
                join messages on id = column1 order by seq""",
            [value for row in chunk for value in row],
        )


def add_attached_text(db: Database) -> None:
    """For a database whose index has only the names of files. One message is in memory at a time."""
    rows = db.execute("select seq, content, attachments from messages where attachments != '[]'")
    for seq, content, stored in rows:
        with suppress(msgspec.DecodeError):  # a damaged row is reported when its chat is opened
            text = _indexed(content, files_in(stored))
            db.execute("insert or replace into words (rowid, text) values (?, ?)", [seq, text])


def own_text(content: str, call: CallRecord | None, summary: SummaryRecord | None) -> str:
    """All that is searched of a message, but for its files."""
    before = f"{call.name} {_unescaped(call.arguments)}\n" if call else ""
    after = f"\n{summary.text}" if summary else ""
    return before + content + after


def files_in(stored: str) -> list[FileText]:
    return msgspec.json.decode(stored, type=list[FileText])


def expression(terms: Sequence[str]) -> str:
    """Matches the messages that hold every term. The last may be only the beginning of a word."""
    phrases = ['"{}"'.format(_spaced(term).replace('"', '""')) for term in terms]
    return " ".join(phrases) + "*"


def _unescaped(arguments: str) -> str:
    """An escape in JSON would hide the word that follows it."""
    try:
        arguments = msgspec.json.encode(msgspec.json.decode(arguments)).decode()
    except (msgspec.DecodeError, RecursionError):
        return arguments
    return re.sub(r"\\(.)", lambda match: " " if match[1].isalpha() else match[1], arguments)


def _indexed(content: str, files: Iterable[Attachment | FileText]) -> str:
    """No term spans white space, so whatever the files repeat is needed only once."""
    words = dict.fromkeys(word for file in files for word in (file.name, *file.text.split()))
    return _spaced(" ".join([content, *words]))


def _spaced(text: str) -> str:
    return " ".join(ALONE.split(text))
