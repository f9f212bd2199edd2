"""Claude: a list of messages, linked to their parents or else in order of time."""

import html
import re
from collections.abc import Iterator
from itertools import accumulate, chain, groupby
from pathlib import PurePosixPath

from app.exchange.readers.artifacts import Artifact, Reply
from app.exchange.tree import Imported, Json, Node, build, missing_file, parents_first, said, seconds
from app.store.records import Attachment, Message
from app.store.values import Role

# Older exports have these in a reply's text. A reply that was stopped lacks the closing tag.
_TAG = re.compile(
    r"(?<!`)<antThinking>(?P<thought>.*?)(?:</antThinking>|\Z)"
    r'|(?<!`)<antArtifact(?P<attributes>(?:\s+[\w-]+="[^"]*")+)\s*>(?P<text>.*?)(?:</antArtifact>|\Z)',
    re.DOTALL | re.IGNORECASE,
)
_LANGUAGES = {
    "text/markdown": "markdown",
    "text/html": "html",
    "image/svg+xml": "xml",
    "application/vnd.ant.react": "jsx",
    "application/vnd.ant.mermaid": "mermaid",
}


def recognises(value: Json) -> bool:
    return "chat_messages" in value


def read(value: Json) -> Imported:
    messages = {given["uuid"]: given for given in _in_order(value["chat_messages"] or [])}
    parents = _parents(messages)
    artifacts: dict[str | None, dict[str, Artifact]] = {}  # as they stood after each message
    nodes = []
    for id in parents_first(parents):
        reply = Reply(artifacts.get(parents[id], {}))
        nodes.append(Node(id, parents[id], _message(messages[id], reply)))
        artifacts[id] = reply.artifacts
    dates = value.get("created_at"), value.get("updated_at")
    return build(
        "Claude", value.get("uuid"), value.get("name"), dates, nodes, value.get("current_leaf_message_uuid")
    )


def _in_order(messages: list[Json]) -> list[Json]:
    """A question and its answer often have the same time. Such messages take turns."""
    stated = (seconds(given.get("created_at")) for given in messages)
    times: Iterator[float] = accumulate(stated, lambda before, time: time or before)
    timed = sorted(zip(times, messages, strict=True), key=lambda pair: pair[0])
    ordered: list[Json] = []
    for time, pairs in groupby(timed, key=lambda pair: pair[0]):
        tied = [given for _, given in pairs]
        last_sender = ordered[-1]["sender"] if ordered else "assistant"
        first = [given for given in tied if given["sender"] != last_sender]
        second = [given for given in tied if given["sender"] == last_sender]
        if time and len(first) == len(second):
            tied = list(chain.from_iterable(zip(first, second, strict=True)))
        ordered += tied
    return ordered


def _parents(messages: dict[str, Json]) -> dict[str, str | None]:
    is_linked = any(given.get("parent_message_uuid") in messages for given in messages.values())
    parents: dict[str, str | None] = {}
    previous = None
    for id, given in messages.items():
        parents[id] = (given.get("parent_message_uuid") or previous) if is_linked else previous
        previous = id
    return parents


def _message(given: Json, reply: Reply) -> Message | None:
    is_human = given["sender"] == "human"
    thoughts: list[str] = []
    for block in given.get("content") or [{"type": "text", "text": given.get("text")}]:
        match block.get("type"):
            case "text" if is_human:
                reply.say(block.get("text") or "")
            case "text":
                _take_text(block.get("text") or "", reply, thoughts)
            case "thinking":
                thoughts.append(block.get("thinking") or "")
            case "tool_use" if isinstance(block.get("input"), dict):
                _take_tool(block.get("name"), block["input"], reply)
    reasoning = "\n\n".join(filter(None, thoughts))
    role: Role = "user" if is_human else "assistant"
    return said(role, reply.markdown(), given.get("created_at"), reasoning, _files(given))


def _take_text(text: str, reply: Reply, thoughts: list[str]) -> None:
    position = 0
    for tag in _TAG.finditer(text):
        reply.say(text[position : tag.start()].strip())
        position = tag.end()
        if tag["attributes"]:
            pairs = re.findall(r'\s([\w-]+)="([^"]*)"', tag["attributes"])
            fields = {name: html.unescape(value) for name, value in pairs}
            reply.write(fields.get("identifier", str(position)), _artifact(fields, tag["text"].strip("\n")))
        else:
            thoughts.append(tag["thought"].strip())
    reply.say(text[position:].strip() if position else text)


def _take_tool(name: object, fields: Json, reply: Reply) -> None:
    id = str(fields.get("id") or fields.get("path") or "an artifact")
    if name == "artifacts" and fields.get("content"):
        reply.write(id, _artifact(fields, fields["content"]))
    elif name == "create_file" and fields.get("file_text"):
        path = PurePosixPath(id)
        reply.write(id, Artifact(path.name, path.suffix.removeprefix("."), fields["file_text"]))
    elif name in ("artifacts", "str_replace"):
        reply.edit(id, fields.get("old_str") or "", fields.get("new_str") or "")


def _artifact(fields: Json, text: str) -> Artifact:
    language = fields.get("language") or _LANGUAGES.get(fields.get("type") or "", "")
    return Artifact(fields.get("title") or "", language, text)


def _files(given: Json) -> Iterator[Attachment]:
    """The export holds the text of an attachment. Of any other file it has only the name."""
    names = set()
    for file in given.get("attachments") or ():
        name = file.get("file_name") or "Pasted text"
        names.add(name)
        yield Attachment(name, text) if (text := file.get("extracted_content")) else missing_file(name)
    for file in given.get("files") or given.get("files_v2") or ():
        if (name := file.get("file_name") or "File") not in names:
            yield missing_file(name)
