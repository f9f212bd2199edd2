"""A chat's segments as the turns that its template can take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from engine.calls.formats import RESULT_TAGS
from engine.messages import Role, Segment, ToolCall


class Turn(Struct, frozen=True):
    role: Role
    content: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    answered: ToolCall | None = None  # the call whose result the content is


@dataclass(frozen=True)
class Roles:
    """Which roles a template prints, besides the user's and the assistant's."""

    system: bool = False
    later_system: bool = False
    tool: bool = False
    user_ends_loop: bool = False  # a user's turn makes it drop the reasoning of the calls before


def turns_of(segments: Sequence[Segment], roles: Roles) -> list[Turn]:
    """Strict templates get roles that alternate, from the user's.

    A system message that the template would refuse, drop or move becomes the user's text, in its place.
    So does a tool's result, if the template has no role for it or its call is gone. Where a user's turn
    would cost the model its thoughts in the middle of a task, a system message joins the result before it.
    """
    turns: list[Turn] = []
    for turn in _single_turns(segments):
        is_opening = not turns or (len(turns) == 1 and turns[0].role == "system")
        if turn.role == "system" and not (roles.system if is_opening else roles.later_system):
            if roles.user_ends_loop and turns and turns[-1].role == "tool":
                turns[-1] = joined(turns[-1], turn)
                continue
            turn = replace(turn, role="user")
        if turn.role == "tool" and not (roles.tool and turn.answered):
            turn = Turn("user", f"{RESULT_TAGS[0]}\n{turn.content}\n{RESULT_TAGS[1]}")
        if turn.role == "assistant" and is_opening:
            turns.append(Turn("user", ""))
        if turns and turns[-1].role == turn.role != "tool":
            turns[-1] = joined(turns[-1], turn)
        else:
            turns.append(turn)
    if all(turn.role == "system" for turn in turns) or turns[-1].role == "assistant":
        turns.append(Turn("user", ""))
    return turns


def joined(first: Turn, second: Turn) -> Turn:
    return replace(
        first,
        content="\n\n".join(filter(None, (first.content, second.content))),
        reasoning=first.reasoning or second.reasoning,
        calls=first.calls + second.calls,
    )


def _single_turns(segments: Sequence[Segment]) -> Iterator[Turn]:
    """A turn for each segment that says something."""
    calls: list[ToolCall] = []  # of the latest reply that made any
    for role, run in groupby(segments, lambda segment: segment.role):
        if role == "tool":
            yield from _results(list(run), calls)
            continue
        if role == "assistant":
            calls = []
        reasoning = ""  # that stood before an empty text, and belongs to the call after it
        for segment in run:
            if segment.call:
                calls.append(segment.call)
                yield Turn(role, "", segment.reasoning or reasoning, (segment.call,))
            elif segment.content.strip():
                yield Turn(role, segment.content, segment.reasoning)
            reasoning = segment.reasoning


def _results(segments: list[Segment], calls: list[ToolCall]) -> Iterator[Turn]:
    """In the order of their calls, since most templates print no id."""
    for call in calls:
        own = [segment for segment in segments if segment.call_id == call.id]
        if own:
            segments.remove(own[0])
            yield Turn("tool", own[0].content, answered=call)
    yield from (Turn("tool", segment.content) for segment in segments)
