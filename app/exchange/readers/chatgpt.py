"""ChatGPT: a `mapping` of nodes, of which only some are turns."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from app.exchange.tree import Imported, Json, Node, build, image_from, said
from app.store.records import Attachment, Message

_CITATION = re.compile(r" ?(?:\ue200cite[^\ue201]*\ue201|【\d+(?::\d+)?†[^】]*】)")
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*",\s*"([^"]*)"[^\ue201]*\ue201')
_OTHER_MARK = re.compile(r"\ue200[^\ue201]*\ue201")


def recognises(value: Json) -> bool:
    return (
        "mapping" in value or "current_node" in value or "conversation_id" in value or "create_time" in value
    )


def read(value: Json, find_file: Callable[[str], bytes]) -> Imported:
    nodes = {
        id: Node(id, node.get("parent"), _message(node.get("message"), find_file))
        for id, node in (value.get("mapping") or {}).items()
    }
    dates = value.get("create_time"), value.get("update_time")
    key = value.get("conversation_id") or value.get("id")
    return build(
        "ChatGPT", key, value.get("title"), dates, _with_thoughts_joined(nodes), value.get("current_node")
    )


def _message(given: Json | None, find_file: Callable[[str], bytes]) -> Message | None:
    if not given or (given.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return None
    role, content, when = given["author"]["role"], given["content"], given.get("create_time")
    if role not in ("system", "user", "assistant") or (given.get("recipient") or "all") != "all":
        return None
    match content["content_type"]:
        case "thoughts":
            return said(
                role, "", when, "\n\n".join(thought.get("content", "") for thought in content["thoughts"])
            )
        case "code":
            return said(role, f"```\n{content['text']}\n```", when)
        case "text" | "multimodal_text":
            parts = [part for part in content.get("parts") or () if part]
            text = "\n\n".join(
                filter(None, (part if isinstance(part, str) else part.get("text") for part in parts))
            )
            if "\ue200" in text or "†" in text:
                text = _OTHER_MARK.sub("", _ENTITY.sub(r"\1", _CITATION.sub("", text)))
            return said(
                role, text, when, files=(_image(part, find_file) for part in parts if isinstance(part, dict))
            )
    return None


def _image(part: Json, find_file: Callable[[str], bytes]) -> Attachment | None:
    if part.get("content_type") != "image_asset_pointer":
        return None
    return image_from("Image", find_file(part["asset_pointer"].rpartition("://")[2]))


def _with_thoughts_joined(nodes: dict[str, Node]) -> Iterator[Node]:
    """An answer's thoughts are nodes of their own before it. They become its reasoning."""

    def is_thought(node: Node) -> bool:
        return node.message is not None and not node.message.content and not node.message.attachments

    joined: set[str] = set()
    answers = {}
    for node in nodes.values():
        if node.message and node.message.role == "assistant" and not is_thought(node):
            above, seen = nodes.get(node.parent or ""), {}
            while above and above.id not in seen and (above.message is None or is_thought(above)):
                seen[above.id] = above.message.reasoning if above.message else ""
                above = nodes.get(above.parent or "")
            joined.update(seen.keys())
            answers[node.id] = replace(
                node.message, reasoning="\n\n".join(filter(None, reversed(seen.values())))
            )
    for node in nodes.values():
        yield Node(node.id, node.parent, None if node.id in joined else answers.get(node.id, node.message))
