"""Which of a chat's turns to leave out once it has outgrown the context."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile

from engine.messages import Segment

MAX_REPLY_TOKENS = 4096  # of the room that is kept free; a reply may use more, if there is more
_MIN_REPLY_TOKENS = 256
_THINKING_CONTEXT = 16384  # from this size on, a context can spare thousands of tokens for reasoning
_STEP_SHARE = 3 / 5  # of the room that the chat has at least; each step means reading the rest again


def reply_room(context_tokens: int, max_tokens: int = 0, longest_reasoning_tokens: int = 0) -> int:
    """The tokens that a useful reply needs: an answer, and as much reasoning as this chat has seen."""
    share = context_tokens // (8 if context_tokens >= _THINKING_CONTEXT else 16)
    answer = max(share, min(_MIN_REPLY_TOKENS, context_tokens // 8))
    room = min(answer + longest_reasoning_tokens, max(answer, 2 * share), MAX_REPLY_TOKENS)
    return min(room, max_tokens) if max_tokens else room


def kept_segments(segments: Sequence[Segment]) -> int:
    """So many at the start are never left out. A pinned call keeps its result."""
    count = len(list(takewhile(lambda segment: segment.pinned or segment.role == "system", segments)))
    unanswered = {segment.call.id for segment in segments[:count] if segment.call}
    for index, segment in enumerate(segments):
        if not unanswered:
            break
        if segment.role == "tool" and segment.call_id in unanswered:
            unanswered.remove(segment.call_id)
            count = max(count, index + 1)
        elif index >= count and segment.role == "assistant":
            break
    return count


def turn_starts(segments: Sequence[Segment]) -> list[int]:
    """Where the user speaks again. Only there may a chat be cut, so that no call loses its result."""
    starts: list[int] = []
    call_positions: dict[str, int] = {}
    for index, segment in enumerate(segments):
        if segment.call:
            call_positions[segment.call.id] = index
        elif segment.role == "tool" and segment.call_id in call_positions:
            del starts[bisect_right(starts, call_positions[segment.call_id]) :]
        elif index and _begins_turn(segment, segments[index - 1]):
            starts.append(index)
    return starts


def ranges_to_try(
    segments: Sequence[Segment], ends: Sequence[int], excess_tokens: int, context_tokens: int
) -> Iterator[range]:
    """Ever more of the oldest turns, in large steps. The last range leaves only the last question.

    The steps lie at fixed distances from the start of the chat, so later turns, other branches and later
    runs all choose among the same ones, and the cache goes on paying. `excess_tokens` is how many must go.
    """
    kept = kept_segments(segments)
    starts = [0, *ends]
    room = (
        context_tokens - reply_room(context_tokens, longest_reasoning_tokens=MAX_REPLY_TOKENS) - starts[kept]
    )
    step_tokens = max(1, int(room * _STEP_SHARE))
    questions = [index for index in turn_starts(segments) if index > kept]
    previous_step = 0
    for index in questions:
        left_out_tokens = starts[index] - starts[kept]
        step = left_out_tokens // step_tokens
        if (step > previous_step and left_out_tokens >= excess_tokens) or index == questions[-1]:
            yield range(kept, index)
        previous_step = step


def _begins_turn(segment: Segment, previous: Segment) -> bool:
    """An image that a tool returned has the user's role, but it belongs to the result."""
    return segment.role == "user" and previous.role != "user" and segment.id != previous.id
