"""Whatever an agent does between two turns, the next one evaluates only what is new."""

import json

import pytest

from tests.app.api.rig import CHAT_TOOLS, MESSAGES_TOOLS
from tests.app.test_endpoint import user
from tests.models import prose
from tests.qwen import call, thought

SLACK = 64
RESULT_TOKENS = 150
SYSTEM = {"role": "system", "content": prose(700, "system")}


@pytest.fixture(params=["hybrid", "window", "hybrid with dear checkpoints and one sequence"])
def endpoint(request, start, monkeypatch):
    if request.param in ("hybrid", "window"):
        return start(request.param)
    monkeypatch.setattr("cache.checkpoints.price_tokens", lambda *_: 50)  # as with Qwen3.5 9B
    return start("hybrid", sequences=1)


class Agent:
    """It makes a call at each step, and gets a long result."""

    def __init__(self, endpoint, task="task", system=SYSTEM, tools=CHAT_TOOLS):
        self._endpoint = endpoint
        self._task = task
        self.tools = tools
        self.messages = [system, user(prose(100, task))]

    def step(self):
        """The tokens that were evaluated."""
        seed = f"{self._task} {len(self.messages)}"
        self._endpoint.model.say(thought(prose(100, seed), call("read", path=seed, lines=3)))
        status, body = self._endpoint.post("/v1/chat/completions", messages=self.messages, tools=self.tools)
        assert status == 200, body
        self.reply = body["choices"][0]["message"]
        self.prompt_tokens = body["usage"]["prompt_tokens"]
        result = {"role": "tool", "tool_call_id": self.reply["tool_calls"][0]["id"]}
        self.messages += [self.reply, result | {"content": prose(RESULT_TOKENS, f"result {seed}")}]
        return self._endpoint.model.evaluated


def begun(endpoint, **options):
    agent = Agent(endpoint, **options)
    assert agent.step() > 700
    assert agent.step() < RESULT_TOKENS + SLACK
    return agent


def test_a_changing_header_and_moving_cache_marks(endpoint):
    messages = [user("a")]
    for turn in range(3):
        system = [
            {"type": "text", "text": text}
            for text in (f"x-anthropic-billing-header: {turn};", SYSTEM["content"])
        ]
        marked = user(
            [{"type": "text", "text": messages[-1]["content"], "cache_control": {"type": "ephemeral"}}]
        )
        endpoint.model.say("old stone")
        reply = endpoint.anthropic.messages.create(
            model="any", max_tokens=99, system=system, messages=[*messages[:-1], marked], tools=MESSAGES_TOOLS
        )
        assert (endpoint.model.evaluated < SLACK) == (turn > 0)
        messages += [{"role": "assistant", "content": reply.content}, user("a river")]
    ids = [
        [message.id for message in each.chat.messages] + [each.message_id]
        for each in endpoint.model.requests.values()
    ]
    assert (ids[0], ids[1]) == (ids[2][:3], ids[2][:5])


def test_a_late_system_message(endpoint):
    agent = begun(endpoint)
    for turn in range(2):
        agent.messages.append({"role": "system", "content": prose(20, turn)})
        assert agent.step() < RESULT_TOKENS + 20 + SLACK
    assert agent.step() < RESULT_TOKENS + SLACK


def test_arguments_that_come_back_reformatted(endpoint):
    agent = begun(endpoint)
    for style in ({"separators": (",", ":")}, {"indent": 2}):
        function = agent.reply["tool_calls"][0]["function"]
        function["arguments"] = json.dumps(json.loads(function["arguments"]), **style)
        assert agent.step() < RESULT_TOKENS + SLACK


def test_reasoning_that_is_not_sent_back(endpoint):
    """The call then stands in another place than the model wrote it in, so it counts as new."""
    agent = Agent(endpoint)
    agent.step()
    for _ in range(3):
        before = agent.prompt_tokens
        del agent.reply["reasoning_content"]
        assert agent.step() < agent.prompt_tokens - before + SLACK


def test_side_requests_and_a_sub_agent(endpoint):
    title = [{"role": "system", "content": "Write a title"}, user(prose(100, "task"))]
    endpoint.post("/v1/chat/completions", messages=title, max_tokens=4)
    agent = begun(endpoint)
    helper = begun(
        endpoint,
        task="part",
        system={"role": "system", "content": prose(700, "helper")},
        tools=CHAT_TOOLS[:1],
    )
    for turn in range(2):
        endpoint.post("/v1/chat/completions", messages=[user(prose(30, turn))], max_tokens=4)
        assert agent.step() < RESULT_TOKENS + SLACK
        assert helper.step() < RESULT_TOKENS + SLACK
    assert not any(request["change"] for request in endpoint.recent)


def test_a_second_task_and_a_compaction_keep_the_system_prompt_and_tools(endpoint):
    agent = begun(endpoint)
    for _ in range(4):
        agent.step()
    assert Agent(endpoint, "second task").step() < 100 + SLACK
    agent.messages = [SYSTEM, user(prose(200, "summary"))]
    assert agent.step() < 200 + SLACK
    assert not any(request["change"] for request in endpoint.recent)


def test_a_deferred_tool_is_described_where_it_is_found(endpoint):
    search, remove = MESSAGES_TOOLS
    messages = [user(prose(700, 0))]
    options = {"model": "any", "max_tokens": 999, "messages": messages}
    endpoint.model.say(call("read", path="remove"), call("remove", path="a"))
    first = endpoint.anthropic.messages.create(tools=[search], **options)
    found = {"type": "tool_result", "tool_use_id": first.content[0].id}
    found["content"] = [{"type": "tool_reference", "tool_name": "remove"}]
    messages += [{"role": "assistant", "content": first.content}, user([found])]
    second = endpoint.anthropic.messages.create(tools=[search, remove | {"defer_loading": True}], **options)
    described = endpoint.model.last_request.chat.segments[-1].content
    assert (second.content[0].name, '"required": ["path"]' in described) == ("remove", True)
    assert endpoint.model.evaluated < len(described) + SLACK


def test_a_rewritten_past_is_named(start):
    endpoint = start()
    agent = begun(endpoint)
    agent.step()
    agent.messages[3]["content"] = "Cleared"
    agent.step()
    del agent.messages[2]["reasoning_content"]
    agent.step()
    agent.messages[0] = {"role": "system", "content": "Other rules"}
    agent.step()
    agent.tools = CHAT_TOOLS[::-1]
    evaluated = agent.step()
    newest = endpoint.recent[0]["usage"]
    assert newest["prompt_tokens"] - newest["cached_tokens"] == evaluated
    assert [request["change"] for request in reversed(endpoint.recent)] == [
        *[""] * 3,
        "Message 4 of 8 (a tool's result) changed",
        "The reasoning of message 3 of 10 changed",
        "Message 1 of 12 (a system message) changed",
        "The tools changed",
    ]
