"""A conversation's tree with its unbranched runs folded, and the names that its parts go by."""

import re
from collections.abc import Container
from dataclasses import dataclass

from app.store.message_tree import MessageTree
from app.store.records import Message

_LABEL_CHARACTERS = 48
_FENCES_AND_HEADING_MARKS = re.compile(r"^(?:```[\w+#-]*$|#{1,6} )", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    messages: tuple[Message, ...]
    parent: int | None  # its row
    lane: int
    is_leaf: bool

    @property
    def name(self) -> str:
        """What the user called it, if anything."""
        branch_name = self.messages[-1].branch_name if self.is_leaf else ""
        return branch_name or next((each.section_name for each in self.messages if each.section_name), "")


def excerpt(message: Message) -> str:
    text = message.content[:1000].strip() or next((attachment.name for attachment in message.attachments), "")
    if message.role == "assistant":
        text = _FENCES_AND_HEADING_MARKS.sub("", text) or text
    line = " ".join(text.split())
    if len(line) <= _LABEL_CHARACTERS:
        return line or ("New reply" if message.state == "streaming" else "(empty)")
    return line[:_LABEL_CHARACTERS].rsplit(" ", 1)[0] + "…"


def branch_label(conversation: MessageTree, leaf: Message) -> str:
    return leaf.branch_name or excerpt(conversation.own_part(leaf)[0])


def outline(conversation: MessageTree, breaks: Container[str] = ()) -> list[Run]:
    """One row a run. At a fork the oldest child goes on in the same lane, below its siblings."""
    rows: list[Run] = []
    waiting: list[tuple[Message, int | None, int]] = [
        (top, None, 0) for top in conversation.children(None)[::-1]
    ]
    while waiting:
        message, parent, lane = waiting.pop()
        run = conversation.run_from(message, breaks)
        children = conversation.children(run[-1].id)
        waiting += [(child, len(rows), lane) for child in children[:1]]
        waiting += [(child, len(rows), lane + 1) for child in children[:0:-1]]
        rows.append(Run(tuple(run), parent, lane, not children))
    return rows
