"""Claude: a list of messages, linked to their parents or else in order."""

from app.exchange.tree import Imported, Json, Node, build, said
from app.store.records import Attachment, Message


def recognises(value: Json) -> bool:
    return "chat_messages" in value


def read(value: Json) -> Imported:
    nodes: list[Node] = []
    for given in value["chat_messages"]:
        parent = given.get("parent_message_uuid") or (nodes[-1].id if nodes else None)
        nodes.append(Node(given["uuid"], parent, _message(given)))
    dates = value.get("created_at"), value.get("updated_at")
    return build(
        "Claude", value.get("uuid"), value.get("name"), dates, nodes, value.get("current_leaf_message_uuid")
    )


def _message(given: Json) -> Message | None:
    def blocks(kind: str) -> str:
        return "\n\n".join(
            filter(
                None, (block.get(kind) for block in given.get("content") or () if block.get("type") == kind)
            )
        )

    files = (
        Attachment(file.get("file_name") or "Pasted text", file["extracted_content"])
        for file in given.get("attachments") or ()
        if file.get("extracted_content")
    )
    text = blocks("text") if given.get("content") else given.get("text") or ""
    return said(
        "user" if given["sender"] == "human" else "assistant",
        text,
        given.get("created_at"),
        blocks("thinking"),
        files,
    )
