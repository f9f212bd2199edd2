"""When a chat needs a summary, which reply to ask for it after, and which turns it replaces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.chat import Chat
from engine.messages import Message, Segment, segments_of
from engine.prompt.prompter import Prompter
from engine.prompt.trimming import kept_segments, turn_starts

MAX_SUMMARY_TOKENS = 1024
_MIN_SUMMARY_TOKENS = 48
_QUESTION_TOKENS = 112  # of the request for a summary, with the template's headers
_NEXT_MESSAGE_SHARE = 1 / 16  # of the context
_SUMMARY_SHARE = 1 / 6  # of the context
_RECENT_SHARE = 1 / 4  # of the room beside the pins; so much of the latest turns stays word for word


@dataclass(frozen=True)
class SummaryPlan:
    seen: Chat  # up to the reply after which the summary is asked for
    left_out: range  # of its segments: a turn that is too long to be read together with the question
    last_replaced_id: str
    max_tokens: int


def plan_summary(
    prompter: Prompter, chat: Chat, draft: Message, max_reply_tokens: int = 0
) -> SummaryPlan | None:
    """None if the next turn will fit, or if a summary would not help. The chat must end with a reply.

    A chat that is too long already is summarized up to an earlier reply, and then needs another plan.
    """
    context = prompter.context_tokens
    whole = prompter.build(replace(chat, messages=(*chat.messages, draft)))
    segments = chat.segments
    offsets = [0, *(mark.end for mark in whole.marks[: len(segments)])]
    limit = prompter.limit(chat, max_reply_tokens)
    max_tokens = min(int(context * _SUMMARY_SHARE), MAX_SUMMARY_TOKENS)

    draft_tokens = len(whole.symbols) - offsets[-1]
    kept = kept_segments(segments)
    cuts = [*(cut for cut in turn_starts(segments) if cut > kept), len(segments)]
    question_tokens, reply_tokens = _usual_turn(segments, cuts, offsets)
    next_prompt_tokens = offsets[-1] + max(draft_tokens, question_tokens, int(context * _NEXT_MESSAGE_SHARE))
    has_room_next_time = next_prompt_tokens + reply_tokens + _QUESTION_TOKENS + max_tokens <= context
    if next_prompt_tokens <= limit and has_room_next_time:
        return None

    pinned_tokens = _pinned_tokens(prompter, chat)
    recent_tokens = int((limit - pinned_tokens) * _RECENT_SHARE)
    max_tokens = min(max_tokens, recent_tokens)
    recent_tokens = min(recent_tokens, limit - pinned_tokens - max_tokens - draft_tokens)
    if max_tokens < _MIN_SUMMARY_TOKENS or recent_tokens < 0:
        return None

    view = _longest_view(chat, cuts, offsets, context - _QUESTION_TOKENS - max_tokens // 2)
    if view is None:
        return None
    cut = min(view.stop, next(cut for cut in cuts if offsets[-1] - offsets[cut] <= recent_tokens))
    is_catching_up = view.stop < len(segments) and len(whole.symbols) > limit
    if offsets[cut] - pinned_tokens < 2 * max_tokens and not is_catching_up:
        return None
    seen_count = [message.id for message in chat.messages].index(segments[view.stop - 1].id) + 1
    return SummaryPlan(
        seen=replace(chat, messages=chat.messages[:seen_count]),
        left_out=range(kept, view.start),
        last_replaced_id=segments[cut - 1].id,
        max_tokens=max_tokens,
    )


def _usual_turn(segments: Sequence[Segment], cuts: list[int], offsets: list[int]) -> tuple[int, int]:
    """The tokens to expect of the next question and of its reply, with any passages and tools' results.

    A question counts only as far as the one before was as long, since a document is seldom sent twice.
    """
    questions = []
    reply_tokens = 0
    for start, stop in list(pairwise([kept_segments(segments), *cuts]))[-2:]:
        reply_start = next((index for index in range(start, stop) if segments[index].role != "user"), stop)
        questions.append(offsets[reply_start] - offsets[start])
        reply_tokens = offsets[stop] - offsets[reply_start]
    return min(questions) if len(questions) == 2 else 0, reply_tokens


def _pinned_tokens(prompter: Prompter, chat: Chat) -> int:
    """What no summary can replace: the system prompt, the pins and the tools."""
    segments = segments_of(chat.messages)
    ids = {segment.id for segment in segments[: kept_segments(segments)]}
    pinned = tuple(message for message in chat.messages if message.id in ids)
    return len(prompter.build(replace(chat, messages=pinned, summary=None)).symbols)


def _longest_view(chat: Chat, cuts: list[int], offsets: list[int], max_tokens: int) -> range | None:
    """The oldest whole turns that fit after the pins, and that end with a reply not summarized yet."""
    segments = chat.segments
    kept = kept_segments(segments)
    summarized_id = chat.summary.reply_id if chat.summary else None
    done = max((cut for cut in cuts if segments[cut - 1].id == summarized_id), default=kept)
    reply_ends = [cut for cut in cuts if cut > done and segments[cut - 1].role == "assistant"]
    for start in [kept, *cuts]:
        last_offset = max_tokens + offsets[start] - offsets[kept]
        if stops := [stop for stop in reply_ends if stop > start and offsets[stop] <= last_offset]:
            return range(start, stops[-1])
    return None
