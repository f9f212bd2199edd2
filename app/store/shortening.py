"""Which summary a branch goes by. A summary belongs to the reply after which it was written.

It may tell of anything up to that reply. So it serves every branch through the reply, and goes with it.
"""

from collections.abc import Sequence
from itertools import dropwhile

from app.store.records import Message
from engine.summary import Summary


def has_summary(message: Message) -> bool:
    """A pin stays whole, whatever became of the chat that it was made from."""
    return message.summary is not None and not message.pinned


def summarized_reply(path: Sequence[Message]) -> Message | None:
    """The reply that holds the summary in use, which is the latest that was not refused."""
    replies = filter(has_summary, reversed(path))
    return next((reply for reply in replies if reply.summary and not reply.summary.is_refused), None)


def replaced_messages(path: Sequence[Message]) -> list[Message]:
    """Those that the summary in use stands in for."""
    reply = summarized_reply(path)
    if reply is None or reply.summary is None:
        return []
    count = min(max(0, reply.summary.replaces), path.index(reply) + 1)  # an imported file may say anything
    return list(dropwhile(lambda message: message.pinned or message.role == "system", path[:count]))


def engine_summary(path: Sequence[Message]) -> Summary | None:
    reply = summarized_reply(path)
    replaced = replaced_messages(path)
    if reply and reply.summary and replaced:
        return Summary(reply.id, replaced[-1].id, reply.summary.text)
    return None


def takes_summaries(path: Sequence[Message]) -> bool:
    """After a refusal the branch is trimmed, and no other summary is written for it."""
    return not any(message.summary and message.summary.is_refused for message in filter(has_summary, path))
