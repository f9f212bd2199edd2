"""Open WebUI: a chat with its `history`, bare or inside a record."""

import html
import re

from app.exchange.readers.think import split_reasoning
from app.exchange.tree import Imported, Json, Node, build, image_from, missing_file, said
from app.store.records import Attachment, Message

# Open WebUI writes these into a reply's text. A reply that was stopped lacks the closing tag.
_DETAILS = re.compile(
    r'(?<!`)<details(?P<attributes>(?:\s+[\w-]+(?:="[^"]*")?)+)\s*>\s*(?:<summary>[^<]*</summary>)?'
    r"(?P<body>.*?)(?:</details>\s*|\Z)",
    re.DOTALL,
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
    text = given.get("content") or ""
    reasoning = ""
    if role == "assistant":
        text, reasoning = _without_tags(text)
        text = text or output("message")
    return said(
        role,
        text,
        given.get("timestamp"),
        output("reasoning") or reasoning,
        map(_file, given.get("files") or ()),
    )


def _without_tags(text: str) -> tuple[str, str]:
    """The reply and its reasoning. Tool calls are left out, but not the code that the model ran."""
    text, thought = split_reasoning(text)
    thoughts = [thought] if thought else []

    def unwrapped(details: re.Match[str]) -> str:
        kind = re.search(r'\stype="([^"]*)"', details["attributes"])
        if kind is None:  # the model wrote this one itself
            return details[0]
        body = details["body"].strip()
        if kind[1] == "reasoning":
            thoughts.append(html.unescape(re.sub(r"(?m)^> ?", "", body)))
        kept = "" if kind[1] in ("reasoning", "tool_calls") else f"{body}\n\n"
        is_in_mid_line = details.start() > 0 and text[details.start() - 1] != "\n"
        return f"\n\n{kept}" if is_in_mid_line else kept

    reply = _DETAILS.sub(unwrapped, text)
    return reply if reply == text else reply.strip(), "\n\n".join(thoughts)


def _file(given: Json) -> Attachment:
    name = given.get("name") or "Attachment"
    if given.get("type") == "image":
        return image_from(name, given.get("url") or "")
    text = ((given.get("file") or {}).get("data") or {}).get("content")
    return Attachment(name, text) if text else missing_file(name)
