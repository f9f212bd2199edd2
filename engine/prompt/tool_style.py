"""What a template does with tools. That is found by having it print a known call, and parsing that back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from engine.calls.formats import CALL_FORMATS, HERMES, LFM, CallFormat
from engine.calls.parser import CallParser
from engine.calls.patterns import markers_in, spelled
from engine.messages import Tool, ToolCall
from engine.prompt.turns import Turn

# Gives the prompt for these turns and tools. It is empty if the template fails.
Render = Callable[[Sequence[Turn], Sequence[Tool]], str]

_SCHEMA = {
    "type": "object",
    "properties": {
        "count": {"type": "integer", "description": "How many"},
        "words": {"type": "string", "description": "Which"},
    },
    "required": ["words"],
}
SAMPLE_TOOL = Tool("sample_tool", "Does a sample thing", json.dumps(_SCHEMA))
_CALL = ToolCall("Sample001", SAMPLE_TOOL.name, '{"count": 7, "words": "some words"}')
_SECOND_CALL = ToolCall("Sample002", SAMPLE_TOOL.name, '{"words": "more words"}')
_QUESTION = Turn("user", "A question")
_NEXT_QUESTION = Turn("user", "Another question")
_ANSWER = Turn("assistant", "An answer")
_THOUGHT = "A thought"
_CALLING = Turn("assistant", "", calls=(_CALL,))
_RESULT = Turn("tool", "First result", answered=_CALL)
_SECOND_RESULT = Turn("tool", "Second result", answered=_SECOND_CALL)


@dataclass(frozen=True)
class ToolStyle:
    """The defaults are for a template that knows nothing of tools, whose model gets them as plain text."""

    format: CallFormat = HERMES
    lists_tools: bool = False
    prints_calls: bool = False
    prints_results: bool = False
    is_parallel: bool = True  # one reply can hold several calls
    prints_text_before_calls: bool = True
    takes_question_after_result: bool = True
    question_drops_reasoning: bool = False  # of the calls before it


def find_style(render: Render) -> ToolStyle:
    def prompt(*turns: Turn) -> str:
        return render([_QUESTION, *turns], [SAMPLE_TOOL])

    lists_tools = SAMPLE_TOOL.description in prompt()
    one_call = prompt(_CALLING, _RESULT)
    if _RESULT.content not in one_call:
        return ToolStyle()
    format = next((each for each in CALL_FORMATS.values() if _reads_back(each, one_call, [_CALL])), None)
    if format is None:
        if lists_tools and "List of tools: " in one_call:  # LFM's older templates cannot print a call
            return ToolStyle(LFM, lists_tools=True, prints_results=True)
        return ToolStyle()
    two_calls = prompt(replace(_CALLING, calls=(_CALL, _SECOND_CALL)), _RESULT, _SECOND_RESULT)
    with_text = prompt(replace(_CALLING, content=_ANSWER.content, reasoning=_THOUGHT), _RESULT)
    thinking = replace(_CALLING, reasoning=_THOUGHT)
    with_question = prompt(thinking, _RESULT, _NEXT_QUESTION)
    return ToolStyle(
        format,
        lists_tools,
        prints_calls=True,
        prints_results=True,
        is_parallel=_reads_back(format, two_calls, [_CALL, _SECOND_CALL]),
        prints_text_before_calls=_ANSWER.content in with_text.partition(_RESULT.content)[0],
        takes_question_after_result=_NEXT_QUESTION.content in with_question,
        question_drops_reasoning=_THOUGHT in prompt(thinking, _RESULT) and _THOUGHT not in with_question,
    )


class NoProse:
    """For a parser that is to find calls anywhere in a text, and to drop the rest."""

    is_reasoning = False
    is_between_blocks = True

    def feed(self, text: str) -> None:
        pass


def _reads_back(format: CallFormat, prompt: str, calls: list[ToolCall]) -> bool:
    reply = prompt.rpartition(_QUESTION.content)[2].partition(_RESULT.content)[0]
    needed = markers_in(
        spelled(format.opening + format.head + format.tail + format.closing, SAMPLE_TOOL.name)
    )
    if format.sign not in prompt or not all(marker in reply for marker in needed):
        return False
    deltas = CallParser(format, {SAMPLE_TOOL.name: _SCHEMA}, NoProse()).feed(reply, is_last=True)
    return [delta.arguments for delta in deltas] == [call.arguments for call in calls]
