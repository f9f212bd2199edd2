"""The official libraries run a loop of tool calls in each protocol, streamed and whole."""

import json

import pytest

from engine.messages import Reasoning, ToolResult
from tests.app.api.rig import CHAT_TOOLS, MESSAGES_TOOLS, RESPONSES_TOOLS
from tests.qwen import call, thought

INDENTED = '  def é():\n\treturn "\\"  '
CALLS = [("read", {"path": INDENTED, "lines": 3}), ("remove", {"path": "b"}), ("read", {"path": "c"})]
TASK = {"role": "user", "content": "Tidy up"}

pytestmark = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


class Tools:
    """Dictates two calls at once, then a third, and then the answer."""

    def __init__(self, model):
        self._model = model
        self._calls = []
        first, second, third = (call(name, **arguments) for name, arguments in CALLS)
        model.say(
            thought("A plan", "Looking.\n", first, second), thought("More", third), thought("Enough", "Done.")
        )

    def run(self, name, arguments):
        self._calls.append((name, arguments))
        return f"result {len(self._calls)}"

    def check(self):
        """The client got each call intact, and the model got back what it wrote, with each result."""
        assert self._calls == CALLS
        assert not self._model.overruled
        messages = self._model.last_request.chat.messages
        parts = [part for message in messages for part in message.parts]
        calls = [each for message in messages for each in message.calls]
        assert [(each.name, json.loads(each.arguments)) for each in calls] == CALLS
        assert [part for part in parts if isinstance(part, ToolResult)] == [
            ToolResult(each.id, f"result {number}") for number, each in enumerate(calls, 1)
        ]
        assert [part.text.strip() for part in parts if isinstance(part, Reasoning)] == ["A plan", "More"]
        assert [message.text.strip() for message in messages if message.text] == ["Tidy up", "Looking."]
        assert self._model.evaluated < len("result 3") + 64


def test_chat_completions(endpoint, stream):
    tools = Tools(endpoint.model)
    completions = endpoint.openai.chat.completions
    messages = [TASK]
    reasons = []
    for _ in range(3):
        request = {"model": "any", "messages": messages, "tools": CHAT_TOOLS}
        if stream:
            with completions.stream(**request) as events:
                (choice,) = events.get_final_completion().choices
        else:
            (choice,) = completions.create(**request).choices
        reasons.append(choice.finish_reason)
        messages.append(choice.message)
        for each in choice.message.tool_calls or []:
            result = tools.run(each.function.name, json.loads(each.function.arguments))
            messages.append({"role": "tool", "tool_call_id": each.id, "content": result})
    assert (reasons, choice.message.content) == (["tool_calls", "tool_calls", "stop"], "Done.")
    tools.check()


def test_messages(endpoint, stream):
    tools = Tools(endpoint.model)
    messages = [TASK]
    reasons = []
    for _ in range(3):
        request = {"model": "any", "max_tokens": 999, "messages": messages, "tools": MESSAGES_TOOLS}
        request["thinking"] = {"type": "adaptive"}
        if stream:
            with endpoint.anthropic.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = endpoint.anthropic.messages.create(**request)
        reasons.append(reply.stop_reason)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": tools.run(block.name, block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    assert reasons == ["tool_use", "tool_use", "end_turn"]
    assert [block.type for block in messages[1]["content"]] == ["thinking", "text", "tool_use", "tool_use"]
    assert (reply.content[-1].text, reply.usage.input_tokens) == ("Done.", endpoint.model.evaluated)
    tools.check()


def test_responses(endpoint, stream):
    tools = Tools(endpoint.model)
    items = [TASK]
    for _ in range(3):
        request = {"model": "any", "input": items, "tools": RESPONSES_TOOLS, "store": False}
        if stream:
            with endpoint.openai.responses.stream(**request) as events:
                done = [event.item.id for event in events if event.type == "response.output_item.done"]
                response = events.get_final_response()
            assert done == [item.id for item in response.output]
        else:
            response = endpoint.openai.responses.create(**request)
        items += response.output
        for item in response.output:
            if item.type == "function_call":
                result = tools.run(item.name, json.loads(item.arguments))
                items.append({"type": "function_call_output", "call_id": item.call_id, "output": result})
    assert (response.status, response.output_text) == ("completed", "Done.")
    tools.check()
