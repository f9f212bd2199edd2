"""llama.cpp's web UI: `{conv, messages}`, or lines of a session and then its messages."""

from collections.abc import Iterable, Iterator
from typing import Any

from app.exchange.json_stream import Undecodable
from app.exchange.tree import Imported, Json, Node, build, image_from, missing_file, said
from app.store.records import Attachment, Message


def with_sessions_gathered(values: Iterable[Any]) -> Iterator[Any]:
    """Turns each session's lines into the older form, and passes other values on."""
    session: Json | None = None
    for value in values:
        kind = value.get("type") if isinstance(value, dict) else None
        if session and kind == "message":
            session["messages"].append(value.get("message"))
            session = Undecodable(session) if isinstance(value, Undecodable) else session
            continue
        yield from filter(None, [session])
        session = type(value)(conv=value, messages=[]) if kind == "session" else None
        if session is None:
            yield value
    yield from filter(None, [session])


def recognises(value: Json) -> bool:
    return isinstance(value.get("conv"), dict)


def read(value: Json) -> Imported:
    head = value["conv"]
    nodes = [Node(str(given["id"]), str(given.get("parent")), _message(given)) for given in value["messages"]]
    dates = next((given.get("timestamp") for given in value["messages"]), None), head.get("lastModified")
    key = head.get("id") or next((node.id for node in nodes), None)
    return build("llama.cpp", key, head.get("name"), dates, nodes, str(head.get("currNode")))


def _message(given: Json) -> Message | None:
    if given.get("type") == "root" or (role := given["role"]) not in ("system", "user", "assistant"):
        return None
    reasoning = given.get("reasoningContent") or given.get("thinking") or ""
    return said(
        role,
        given.get("content") or "",
        given.get("timestamp"),
        reasoning,
        map(_file, given.get("extra") or ()),
    )


def _file(given: Json) -> Attachment:
    name = given.get("name") or "Attachment"
    if url := given.get("base64Url"):
        return image_from(name, url)
    return Attachment(name, given["content"]) if given.get("content") else missing_file(name)
