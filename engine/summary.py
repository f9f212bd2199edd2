"""A summary that stands in for a chat's oldest turns."""

from collections.abc import Sequence

from msgspec import Struct

from engine.messages import Segment
from engine.prompt.trimming import kept_segments

_OPENING = "A summary of the earlier part of our conversation, in which I am the user:"
CLOSING = "The conversation goes on from there."


class Summary(Struct, frozen=True):
    reply_id: str  # it was written after this reply, and may tell of anything up to there
    last_replaced_id: str  # the messages after this one stay as they are
    text: str


def shortened(segments: Sequence[Segment], summary: Summary) -> tuple[Segment, ...]:
    """There are as many segments as before. The system prompt and the pins stay whole.

    The summary's segment has its reply's id, so the cache forgets the summary along with that reply.
    """
    start = kept_segments(segments)
    last_ids = (index for index, segment in enumerate(segments) if segment.id == summary.last_replaced_id)
    stop = max(last_ids, default=-1) + 1
    if stop <= start:
        return tuple(segments)
    notes = Segment(summary.reply_id, "user", f"{_OPENING}\n{summary.text}\n\n{CLOSING}", pinned=True)
    emptied = (segment.emptied() for segment in segments[start + 1 : stop])
    return (*segments[:start], notes, *emptied, *segments[stop:])
