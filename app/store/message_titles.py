"""The titles of the chats that messages belong to."""

from collections.abc import Sequence

import msgspec
from sqlite_utils import Database


def titles_by_message(db: Database, ids: Sequence[str]) -> dict[str, str]:
    rows = db.execute(
        """select messages.id, chats.title from messages join chats on chats.id = messages.chat_id
           where messages.id in (select value from json_each(?))""",
        [msgspec.json.encode(ids).decode()],
    )
    return dict(rows.fetchall())
