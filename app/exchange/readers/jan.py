"""Jan: a folder for each thread, with `thread.json` and a line for each message in `messages.jsonl`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import structs

from app.exchange.json_stream import DamagedJsonError, json_values
from app.exchange.lines import with_lines_gathered
from app.exchange.readers.think import split_reasoning
from app.exchange.sources import ZIP_ERRORS, Member
from app.exchange.tree import Imported, Json, Node, build, image_from, missing_file, said
from app.store.records import Attachment, Message

THREAD_FILE = "thread.json"

_LINES = "lines of Jan"
_FILE_LIST = re.compile(r"\[ATTACHED_FILES\]\n((?:- file_id: .*\n)*)\[/ATTACHED_FILES\]")
_LISTED_NAME = re.compile(r", name: (.*?)(?:, (?:type|size|chunks|mode): .*)?$", re.MULTILINE)


def threads_among(members: Iterable[Member]) -> dict[str, Json]:
    """By their ids. A damaged one is reported when its turn comes, as any file is."""
    threads: dict[str, Json] = {}
    for member in members:
        if member.name == THREAD_FILE:
            with suppress(DamagedJsonError, *ZIP_ERRORS), member.open() as file:
                threads |= {str(each.get("id")): each for each in json_values(file) if isinstance(each, dict)}
    return threads


def with_thread_gathered(values: Iterable[Any], threads: Mapping[str, Json]) -> Iterator[Any]:
    def is_line(value: Json) -> bool:
        return {"thread_id", "role", "content"} <= value.keys()

    def thread_of(lines: list[Json]) -> Json:
        id = str(lines[0]["thread_id"])
        return threads.get(id, {}) | {"id": id, _LINES: lines}

    return with_lines_gathered(values, is_line, thread_of)


def recognises(value: Json) -> bool:
    return _LINES in value


def read(value: Json) -> Imported:
    lines = {str(line["id"]): line for line in value[_LINES]}
    nodes: list[Node] = []
    for id, line in lines.items():
        previous = nodes[-1].id if nodes else None
        parent = _metadata(line).get("parentId", previous)  # a thread that never forked has no links
        is_detached = parent is None and line["role"] == "assistant"  # some versions saved replies so
        nodes.append(Node(id, previous if is_detached else parent, _message(line)))
    system = next((each.get("instructions") for each in value.get("assistants") or ()), "")
    dates = _time_of(value[_LINES][0]), value.get("updated")
    imported = build("Jan", value["id"], value.get("title"), dates, nodes, _tip(value, lines, nodes), system)
    is_starred = bool(_metadata(value).get("is_favorite"))
    return replace(imported, chat=structs.replace(imported.chat, starred=is_starred))


def _tip(thread: Json, lines: dict[str, Json], nodes: list[Node]) -> str | None:
    """At each fork Jan shows the child that was chosen there, or else the newest."""
    newest_children = {node.parent: node.id for node in nodes}
    parents = {node.id: node.parent for node in nodes}
    tip = None
    chosen = _metadata(thread).get("activeRootId")
    while tip in newest_children:
        newest = newest_children.pop(tip)
        tip = chosen if chosen in parents and parents[chosen] == tip else newest
        chosen = _metadata(lines[tip]).get("activeChildId")
    return tip


def _message(line: Json) -> Message | None:
    if (role := line["role"]) not in ("system", "user", "assistant"):
        return None
    parts = line["content"] or ()

    def text_of(is_reasoning: bool) -> str:
        wanted = (part for part in parts if (part.get("type") == "reasoning") == is_reasoning)
        return "\n\n".join(filter(None, ((part.get("text") or {}).get("value") for part in wanted)))

    text, thought = split_reasoning(text_of(False)) if role == "assistant" else (text_of(False), "")
    listed = _FILE_LIST.search(text) if role == "user" else None
    if listed:
        text = text.replace(listed[0], "").strip()
    files = _files(line, _LISTED_NAME.findall(listed[1]) if listed else [])
    return said(role, text, _time_of(line), text_of(True) or thought, files)


def _files(line: Json, listed_names: list[str]) -> Iterator[Attachment]:
    inline = _metadata(line).get("inline_file_contents") or ()
    files = [
        Attachment(each.get("name") or "File", each["content"]) for each in inline if each.get("content")
    ]
    yield from files
    yield from (missing_file(name) for name in listed_names if all(file.name != name for file in files))
    for part in line["content"] or ():
        if part.get("type") == "image_url":
            yield image_from("Image", part["image_url"].get("url") or "")
        elif part.get("type") not in ("text", "reasoning", "tool_call"):
            yield missing_file("File")


def _metadata(value: Json) -> Json:
    return value.get("metadata") or {}


def _time_of(line: Json) -> object:
    return line.get("created_at") or line.get("created")
