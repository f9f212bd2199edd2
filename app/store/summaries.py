"""Lists of chats, with only what the sidebar shows. Each has the starred first, and then the most recent.

A chat is listed in one place: the archive, or its folder, or among the starred, or under its pin.
"""

from typing import NamedTuple

from sqlite_utils import Database

_IN_NO_FOLDER = "folder_id not in (select id from folders)"


class Summary(NamedTuple):
    id: str
    title: str
    tip_id: str | None
    updated_at: float
    starred: bool
    pin_id: str


def archived(db: Database, limit: int) -> list[Summary]:
    return _select(db, limit, "archived = 1")


def in_folder(db: Database, folder_id: str, limit: int) -> list[Summary]:
    return _select(db, limit, "folder_id = ? and archived = 0", folder_id)


def under_pin(db: Database, pin_id: str, limit: int) -> list[Summary]:
    return _select(db, limit, f"pin_id = ? and archived = 0 and starred = 0 and {_IN_NO_FOLDER}", pin_id)


def ungrouped(db: Database, limit: int) -> list[Summary]:
    is_under_no_pin = "(starred or pin_id not in (select id from pins))"
    return _select(db, limit, f"archived = 0 and {_IN_NO_FOLDER} and {is_under_no_pin}")


def last_use_of_pins(db: Database) -> dict[str, float]:
    """When a chat of each pin last changed, by the pin's id."""
    return dict(db.execute("select pin_id, max(updated_at) from chats where pin_id > '' group by pin_id"))


def _select(db: Database, limit: int, where: str, *values: str) -> list[Summary]:
    rows = db.execute(
        f"""select {", ".join(Summary._fields)} from chats
            where {where} order by starred desc, updated_at desc limit ?""",
        [*values, limit],
    )
    return [Summary(*row) for row in rows]
