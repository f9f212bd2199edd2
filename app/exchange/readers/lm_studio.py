"""LM Studio: turns with versions. Later turns hang from the selected one."""

from xxhash import xxh3_64_hexdigest

from app.exchange.tree import Imported, Json, Node, build, missing_file, said
from app.store.records import Message


def recognises(value: Json) -> bool:
    turns = value.get("messages")
    return isinstance(turns, list) and (
        "perChatPredictionConfig" in value
        or any(isinstance(turn, dict) and "versions" in turn for turn in turns[:1])
    )


def read(value: Json) -> Imported:
    nodes: list[Node] = []
    selected = None
    for turn in value["messages"]:
        versions = [_message(version) for version in turn["versions"]]
        # They have no ids, and their places shift when one is deleted.
        ids = [
            xxh3_64_hexdigest(repr((selected, each and (each.role, each.content, each.reasoning))).encode())
            for each in versions
        ]
        nodes += [Node(id, selected, message) for id, message in zip(ids, versions, strict=True)]
        selected = ids[min(turn.get("currentlySelected") or 0, len(ids) - 1)] if ids else selected
    fields = {
        field["key"]: field["value"]
        for field in (value.get("perChatPredictionConfig") or {}).get("fields", ())
    }
    system = fields.get("llm.prediction.systemPrompt") or value.get("systemPrompt")
    created = value.get("createdAt")
    return build("LM Studio", created, value.get("name"), (created, None), nodes, selected, system)


def _message(version: Json) -> Message | None:
    def text(thinking: bool) -> str:
        steps = version.get("steps") or [version]
        wanted = (step for step in steps if ((step.get("style") or {}).get("type") == "thinking") == thinking)
        return "\n\n".join(
            filter(
                None, ("".join(part.get("text", "") for part in step.get("content") or ()) for step in wanted)
            )
        )

    role = version["role"]
    if role not in ("system", "user", "assistant"):
        return None
    files = (
        missing_file(part.get("name") or part.get("fileIdentifier") or "File")
        for part in version.get("content") or ()
        if part.get("type") == "file"
    )
    return said(role, text(False), None, text(True), files)
