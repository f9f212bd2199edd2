"""For each segment, a text that ends where the segment does in the rendered chat.

That is mostly the segment's own text. But a template prints tools, calls and results in its own way, so
those are found by what it prints around them.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from os.path import commonprefix

from engine.errors import TemplateError
from engine.messages import Segment, Tool, ToolCall
from engine.prompt.template import Template
from engine.prompt.tool_style import SAMPLE_TOOL

_RULES = Segment("", "system", "Some rules")
_QUESTION = Segment("", "user", "A question")
_ANSWER = Segment("", "assistant", "An answer")
_IDS = ("Sample001", "Sample002")
_CALLS = [Segment("", "assistant", "", call=ToolCall(id, SAMPLE_TOOL.name, "{}")) for id in _IDS]
_RESULTS = [Segment("", "tool", f"Result {index}", call_id=id) for index, id in enumerate(_IDS)]
_SAMPLE_DATE = datetime(2000, 1, 1)


class Anchors:
    def __init__(self, template: Template) -> None:
        self._template = template

    def of(self, segments: Sequence[Segment], has_tools: bool) -> list[str]:
        anchors = []
        is_opening = has_tools
        for index, segment in enumerate(segments):
            following = segments[index + 1] if index + 1 < len(segments) else None
            is_opening = is_opening and segment.role == "system"
            if segment.call:
                anchors.append("" if index and segments[index - 1].call else segment.call.name)
            elif segment.role == "tool":
                anchors.append(self._after_result(following))
            elif is_opening and (following is None or following.role == "user") and self._after_tools:
                anchors.append(self._after_tools)
            else:
                anchors.append(segment.content.strip())
        return anchors

    def _after_result(self, following: Segment | None) -> str:
        if following is None or following.role == "assistant" or self._ends_each_result(following):
            return self._after_results
        return ""

    def _ends_each_result(self, following: Segment) -> bool:
        return following.role == "tool" and self._after_results in self._between_results

    @cached_property
    def _after_tools(self) -> str:
        """What stands before the first question, whether there are tools or not."""
        prompts = [self._render([_RULES, _QUESTION], tools) for tools in ([SAMPLE_TOOL], [])]
        backwards = [prompt.partition(_QUESTION.content)[0][::-1] for prompt in prompts]
        return _from_first_tag(commonprefix(backwards)[::-1].rpartition(_RULES.content)[2])

    @cached_property
    def _after_results(self) -> str:
        """What stands between the last result and a reply, whatever that reply is and whatever follows it."""
        prompts = [
            self._render([_QUESTION, *_CALLS, *_RESULTS, *later], [SAMPLE_TOOL], thinking)
            for later in ([], [_ANSWER, _QUESTION], [_CALLS[0], _RESULTS[0]])
            for thinking in (True, False)
        ]
        common = commonprefix([prompt.partition(_RESULTS[1].content)[2] for prompt in prompts])
        return _from_first_tag(re.sub(r"[<\[][^<>\[\]]*\Z", "", common))  # it may end in half a tag

    @cached_property
    def _between_results(self) -> str:
        prompt = self._render([_QUESTION, *_CALLS, *_RESULTS], [SAMPLE_TOOL])
        return prompt.partition(_RESULTS[0].content)[2].partition(_RESULTS[1].content)[0]

    def _render(self, segments: Sequence[Segment], tools: Sequence[Tool], thinking: bool = True) -> str:
        try:
            return self._template.render(segments, _SAMPLE_DATE, thinking, tools=tools)
        except TemplateError:
            return ""


def _from_first_tag(text: str) -> str:
    """Before its first tag it may hold an id, or be tokenized together with a message."""
    match = re.search(r"[<\[].*", text, re.DOTALL)
    return match[0] if match else ""
