"""A conversation's tree with its unbranched runs folded, and the names that its parts go by."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import takewhile
from os.path import commonprefix

from msgspec import structs

from app.store.message_tree import MessageTree
from app.store.records import Message

_LABEL_CHARACTERS = 48
_SHARED_CHARACTERS = 16  # labels that agree this far look alike in a narrow list
_MAX_COMPARED = 4
_FENCES_AND_HEADING_MARKS = re.compile(r"^(?:```[\w+#-]*$|#{1,6} )", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    messages: tuple[Message, ...]
    parent: int | None  # its row
    lane: int
    is_leaf: bool
    fold: tuple[Message, ...] = ()  # the replies that were not continued, if this run is one of several
    is_folded: bool = False  # this row stands for all of them

    @property
    def fold_id(self) -> str:
        return fold_id_of(self.messages[0])

    @property
    def name(self) -> str:
        """What the user called it, if anything."""
        branch_name = self.messages[-1].branch_name if self.is_leaf else ""
        return branch_name or next((each.section_name for each in self.messages if each.section_name), "")


def excerpt(message: Message) -> str:
    text = message.content[:1000].strip() or next((attachment.name for attachment in message.attachments), "")
    if message.call:
        text = f"{message.call.name} {message.call.arguments[:1000]}"
    elif message.tools:
        text = text or ", ".join(tool.name for tool in message.tools)
    if message.role == "assistant":
        text = _FENCES_AND_HEADING_MARKS.sub("", text) or text
    line = " ".join(text.split())
    if len(line) <= _LABEL_CHARACTERS:
        return line or ("New reply" if message.state == "streaming" else "(empty)")
    return line[:_LABEL_CHARACTERS].rsplit(" ", 1)[0] + "…"


def label_among_siblings(conversation: MessageTree, message: Message) -> str:
    """Its excerpt; or, if an older sibling begins with the same words, an excerpt from where they part."""
    if not (message.content or message.attachments or message.call):  # such as a reply that only makes calls
        for child in conversation.children(message.id)[:1]:
            if child.call or message.tools:
                return excerpt(child)
    opening = message.content[:_SHARED_CHARACTERS]
    older = takewhile(lambda each: each.id != message.id, conversation.children(message.parent_id))
    alike = [each.content for each in older if each.content.startswith(opening)][-_MAX_COMPARED:]
    shared = max((commonprefix([text, message.content]) for text in alike), key=len, default="")
    if len(shared) < _SHARED_CHARACTERS or shared == message.content:
        return excerpt(message)
    word_start = max(shared.rfind(" "), shared.rfind("\n"), len(shared) - _SHARED_CHARACTERS) + 1
    return "…" + excerpt(structs.replace(message, content=message.content[word_start:]))


def branch_label(conversation: MessageTree, leaf: Message) -> str:
    return leaf.branch_name or label_among_siblings(conversation, conversation.own_part(leaf)[0])


def outline(
    conversation: MessageTree, breaks: Container[str] = (), unfolded: Container[str] | None = None
) -> list[Run]:
    """One row a run, with siblings oldest first. At a fork the last child goes on in the same lane.

    Given `unfolded`, the regenerations that were not continued share a row, unless it holds their fold's id.
    """
    rows: list[Run] = []
    waiting = _rows_below(conversation, None, breaks, unfolded)[::-1]
    while waiting:
        row = waiting.pop()
        children = _rows_below(conversation, row.messages[-1].id, breaks, unfolded)
        waiting += [replace(child, parent=len(rows), lane=row.lane) for child in children[-1:]]
        waiting += [replace(child, parent=len(rows), lane=row.lane + 1) for child in reversed(children[:-1])]
        rows.append(row)
    return rows


def _rows_below(
    conversation: MessageTree, id: str | None, breaks: Container[str], unfolded: Container[str] | None
) -> list[Run]:
    """The runs that begin with this message's children. They have no parent or lane yet."""
    runs = [conversation.run_from(child, breaks) for child in conversation.children(id)]
    rows = [Run(tuple(run), None, 0, not conversation.children(run[-1].id)) for run in runs]
    spares = {row.messages[0].id: row.messages[0] for row in rows if _is_spare(row, breaks)}
    if unfolded is None or len(spares) < 2:
        return rows
    fold = tuple(spares.values())
    if fold_id_of(fold[0]) in unfolded:
        return [replace(row, fold=fold) if row.messages[0].id in spares else row for row in rows]
    shown = spares.get(conversation.chat.tip_id or "") or max(fold, key=lambda reply: reply.visited_at)
    folded = Run((shown,), None, 0, is_leaf=True, fold=fold, is_folded=True)
    kept = [row for row in rows if row.messages[0] is fold[0] or row.messages[0].id not in spares]
    return [folded if row.messages[0] is fold[0] else row for row in kept]


def _is_spare(run: Run, breaks: Container[str]) -> bool:
    """Whether it is a reply that the user has not continued, named or pinned."""
    first = run.messages[0]
    is_lone_reply = run.is_leaf and len(run.messages) == 1 and first.role == "assistant"
    return is_lone_reply and not run.name and first.id not in breaks


def fold_id_of(reply: Message) -> str:
    """Names its fold, however many replies join or leave it."""
    return reply.parent_id or reply.chat_id
