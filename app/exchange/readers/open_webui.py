"""Open WebUI: a chat with its `history`, bare or inside a record."""

import html
import re

from app.exchange.tree import Imported, Json, Node, build, image_from, said
from app.store.records import Attachment, Message

_REASONING = re.compile(
    r'<details type="reasoning"[^>]*>\s*(?:<summary>.*?</summary>)?(.*?)</details>\s*', re.DOTALL
)


def recognises(value: Json) -> bool:
    chat = value.get("chat", value)
    return isinstance(chat, dict) and isinstance(chat.get("history"), dict)


def read(value: Json) -> Imported:
    chat = value.get("chat", value)
    history = chat["history"]
    nodes = (Node(id, given.get("parentId"), _message(given)) for id, given in history["messages"].items())
    dates = value.get("created_at") or chat.get("timestamp"), value.get("updated_at")
    system = (chat.get("params") or {}).get("system") or chat.get("system")
    title = value.get("title") or chat.get("title")
    return build("Open WebUI", value.get("id"), title, dates, nodes, history.get("currentId"), system)


def _message(given: Json) -> Message | None:
    def output(kind: str) -> str:
        items = (item for item in given.get("output") or () if item.get("type") == kind)
        return "\n\n".join(
            part.get("text", "")
            for item in items
            for part in item.get("content") or item.get("summary") or ()
        )

    if (role := given.get("role")) not in ("system", "user", "assistant"):
        return None
    text, quoted = given.get("content") or "", ""
    if role == "assistant":
        quoted = html.unescape(re.sub(r"(?m)^> ?", "", "\n".join(_REASONING.findall(text)))).strip()
        text = _REASONING.sub("", text) or output("message")
    return said(
        role,
        text,
        given.get("timestamp"),
        output("reasoning") or quoted,
        map(_file, given.get("files") or ()),
    )


def _file(given: Json) -> Attachment | None:
    name = given.get("name") or "Attachment"
    if given.get("type") == "image":
        return image_from(name, given.get("url") or "")
    text = ((given.get("file") or {}).get("data") or {}).get("content")
    return Attachment(name, text) if text else None
