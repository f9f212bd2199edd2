"""SillyTavern: a header line, and then a line for each turn. Later turns hang from the selected swipe."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath
from typing import Any

from xxhash import xxh3_64_hexdigest

from app.exchange.lines import with_lines_gathered
from app.exchange.readers.character_cards import with_names
from app.exchange.tree import Imported, Json, Node, build, image_from, missing_file, said, seconds
from app.store.records import Attachment, Message

_LINES = "lines of SillyTavern"
_ASIDES = ("narrator", "comment")  # the user writes these, under another name
_BACKUP_NAME = re.compile(r"chat_\w+_\d{8}-?\d{6}\.jsonl")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_IN_WORDS = re.compile(r"([A-Z]\w\w)\w* (\d+), (\d{4}) (\d+):(\d+) ?([ap]m)")  # June 19, 2023 2:20pm
_IN_NUMBERS = re.compile(r"(\d{4})-(\d+)-(\d+) ?@(\d+)h ?(\d+)m ?(\d+)s")  # 2024-6-5 @14h 56m 50s


def with_chat_gathered(values: Iterable[Any], file_name: str) -> Iterator[Any]:
    """A chat has no title but the name of its file."""

    def is_line(value: Json) -> bool:
        is_header = "chat_metadata" in value or {"user_name", "character_name"} <= value.keys()
        return "mes" in value or (is_header and "members" not in value)  # a group's own file has those

    return with_lines_gathered(
        values, is_line, lambda lines: {"title": PurePath(file_name).stem, _LINES: lines}
    )


def is_backup(file_name: str) -> bool:
    """SillyTavern keeps many earlier states of each chat beside it."""
    return _BACKUP_NAME.fullmatch(file_name) is not None


def recognises(value: Json) -> bool:
    return _LINES in value


def read(value: Json) -> Imported:
    turns = [line for line in value[_LINES] if "mes" in line and not _is_the_programs_own(line)]
    cast = list(dict.fromkeys(turn.get("name") or "" for turn in turns if not _is_the_users(turn)))
    user = next((turn.get("name") for turn in turns if turn.get("is_user")), None) or "User"
    nodes: list[Node] = []
    selected = None
    for turn in turns:
        swipes, shown = _swipes_of(turn)
        speaker = f"{turn.get('name')}: " if len(cast) > 1 and not _is_the_users(turn) else ""
        # They have no ids, and their places shift when one is deleted.
        ids = [xxh3_64_hexdigest(repr((selected, swipe["mes"])).encode()) for swipe in swipes]
        for id, swipe in zip(ids, swipes, strict=True):
            is_greeting = turn is turns[0]  # its other swipes are stored as the card has them
            text = with_names(swipe["mes"], turn.get("name") or "", user) if is_greeting else swipe["mes"]
            nodes.append(Node(id, selected, _message(turn, swipe, text and speaker + text)))
        selected = ids[shown]
    began = turns[0].get("send_date") if turns else None
    key = value["title"], began
    chat = build("SillyTavern", key, value["title"], (_seconds(began), None), nodes, selected)
    return replace(chat, character=cast[0] if len(cast) == 1 else "")


def _is_the_users(turn: Json) -> bool:
    return bool(turn.get("is_user")) or (turn.get("extra") or {}).get("type") in _ASIDES


def _is_the_programs_own(turn: Json) -> bool:
    """Help texts and tool calls. A turn that the user hid from the prompt is marked as the system's too."""
    extra = turn.get("extra") or {}
    is_notice = extra.get("type") not in (None, *_ASIDES) or "tool_invocations" in extra
    return bool(turn.get("is_system")) and is_notice


def _swipes_of(turn: Json) -> tuple[list[Json], int]:
    """Each in the shape of a turn, and which is selected. The turn itself has the latest edit of that one."""
    details = dict(enumerate(turn.get("swipe_info") or ()))
    swipes = [
        {"send_date": turn.get("send_date")} | (details.get(index) or {}) | {"mes": text or ""}
        for index, text in enumerate(turn.get("swipes") or ())
    ]
    shown = min(max(0, turn.get("swipe_id") or 0), len(swipes))
    swipes[shown : shown + 1] = [turn]
    return swipes, shown


def _message(turn: Json, swipe: Json, text: str) -> Message | None:
    extra = swipe.get("extra") or {}
    when = _seconds(swipe.get("send_date"))
    if _is_the_users(turn):
        return said("user", text, when, files=_files(extra))
    return said("assistant", text, when, extra.get("reasoning") or "", _files(extra))


def _files(extra: Json) -> Iterator[Attachment]:
    """Most are only addresses on SillyTavern's server."""
    for file in filter(None, [*(extra.get("files") or ()), extra.get("file")]):
        name = file.get("name") or "File"
        yield Attachment(name, file["text"]) if file.get("text") else missing_file(name)
    for url in filter(None, [*(each.get("url") for each in extra.get("media") or ()), extra.get("image")]):
        yield image_from("Image", url) if url.startswith("data:") else missing_file(PurePath(url).name)


def _seconds(when: object) -> float:
    with suppress(OSError, OverflowError, ValueError):
        if match := _IN_NUMBERS.match(str(when)):
            year, month, day, hour, minute, second = map(int, match.groups())
            return seconds(datetime(year, month, day, hour, minute, second).timestamp())
        if match := _IN_WORDS.match(str(when)):
            day, year, hour, minute = map(int, match.group(2, 3, 4, 5))
            hour = hour % 12 + (12 if match[6] == "pm" else 0)
            return seconds(datetime(year, _MONTHS.index(match[1]) + 1, day, hour, minute).timestamp())
    return seconds(when)
