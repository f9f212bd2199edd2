"""ChatGPT: a `mapping` of nodes, of which only some are turns."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from app.exchange.readers import canvas
from app.exchange.readers.artifacts import Artifact, Reply
from app.exchange.tree import Imported, Json, Node, build, image_from, missing_file, parents_first, said
from app.markdown.writing import fenced
from app.store.records import Attachment, Message

_CITATION = re.compile(r" ?(?:\ue200cite[^\ue200\ue201]*\ue201|【\d+(?::\d+)?†[^【】]*】)")
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*",\s*"([^"]*)"[^\ue200\ue201]*\ue201')
_OTHER_MARK = re.compile(r"\ue200[^\ue200\ue201]*\ue201")


def recognises(value: Json) -> bool:
    return (
        "mapping" in value or "current_node" in value or "conversation_id" in value or "create_time" in value
    )


def read(value: Json, find_file: Callable[[str], bytes]) -> Imported:
    mapping = value.get("mapping") or {}
    parents = {id: node.get("parent") for id, node in mapping.items()}
    artifacts: dict[str | None, dict[str, Artifact]] = {}  # as they stood after each node
    nodes = {}
    for id in parents_first(parents):
        reply = Reply(artifacts.get(parents[id], {}))
        nodes[id] = Node(id, parents[id], _message(mapping[id].get("message"), reply, find_file))
        artifacts[id] = reply.artifacts
    dates = value.get("create_time"), value.get("update_time")
    key = value.get("conversation_id") or value.get("id")
    return build(
        "ChatGPT", key, value.get("title"), dates, _with_thoughts_joined(nodes), value.get("current_node")
    )


def _message(given: Json | None, reply: Reply, find_file: Callable[[str], bytes]) -> Message | None:
    if not given or (given.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return None
    role = given["author"]["role"]
    content = given["content"]
    when = given.get("create_time")
    if role == "assistant" and given.get("recipient") in canvas.RECIPIENTS:
        canvas.take_call(content.get("text") or "".join(content.get("parts") or ()), reply)
        return said(role, reply.markdown(), when)
    if role not in ("system", "user", "assistant") or (given.get("recipient") or "all") != "all":
        return None
    match content["content_type"]:
        case "thoughts":
            return said(
                role, "", when, "\n\n".join(thought.get("content", "") for thought in content["thoughts"])
            )
        case "code":
            return said(role, fenced(content["text"]), when)
        case "text" | "multimodal_text":
            parts = [part for part in content.get("parts") or () if part]
            text = "\n\n".join(
                filter(None, (part if isinstance(part, str) else part.get("text") for part in parts))
            )
            if "\ue200" in text or "†" in text:
                text = _OTHER_MARK.sub("", _ENTITY.sub(r"\1", _CITATION.sub("", text)))
            return said(role, text, when, files=_files(given, parts, find_file))
    return None


def _files(given: Json, parts: list[Json | str], find_file: Callable[[str], bytes]) -> Iterator[Attachment]:
    """An image is a part of the message. Any other file is only named in its metadata."""
    listed = (given.get("metadata") or {}).get("attachments") or ()
    names = {file.get("id"): file.get("name") or "File" for file in listed}
    for part in parts:
        if isinstance(part, dict) and part.get("content_type") == "image_asset_pointer":
            id = part["asset_pointer"].rpartition("://")[2]
            yield image_from(names.pop(id, "Image"), find_file(id))
    yield from map(missing_file, names.values())


def _with_thoughts_joined(nodes: dict[str, Node]) -> Iterator[Node]:
    """An answer's thoughts are nodes of their own before it. They become its reasoning."""

    def is_thought(node: Node) -> bool:
        return node.message is not None and not node.message.content and not node.message.attachments

    joined: set[str] = set()
    answers = {}
    for node in nodes.values():
        if node.message and node.message.role == "assistant" and not is_thought(node):
            above = nodes.get(node.parent or "")
            seen = {}
            while above and above.id not in seen and (above.message is None or is_thought(above)):
                seen[above.id] = above.message.reasoning if above.message else ""
                above = nodes.get(above.parent or "")
            joined.update(seen.keys())
            answers[node.id] = replace(
                node.message, reasoning="\n\n".join(filter(None, reversed(seen.values())))
            )
    for node in nodes.values():
        yield Node(node.id, node.parent, None if node.id in joined else answers.get(node.id, node.message))
