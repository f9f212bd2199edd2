"""What each protocol takes, refuses and answers, beyond a loop of tool calls."""

import http.client
import json
import threading

import anthropic
import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from app.api.protocols.chat_completions.decode import completion_of
from app.api.protocols.chat_completions.schema import parse_request
from engine.commands import ToolChoice
from tests.app.api.rig import CHAT_TOOLS, MESSAGES_TOOLS, RESPONSES_TOOLS
from tests.app.test_endpoint import user
from tests.models import prose
from tests.qwen import call, thought

CHAT = "/v1/chat/completions"
MESSAGES = "/v1/messages"
RESPONSES = "/v1/responses"
PATHS = [CHAT, MESSAGES, RESPONSES]
CHOICE = {"type": "object", "properties": {"pick": {"enum": ["old", "quiet"]}}, "required": ["pick"]}
CHOICE["additionalProperties"] = False


def asking(path, text="a", limit=4, **fields):
    if path == RESPONSES:
        return {"input": text, "max_output_tokens": limit, **fields}
    return {"messages": [user(text)], "max_tokens": limit, **fields}


@pytest.mark.parametrize(
    ("path", "fields", "expected"),
    [
        (CHAT, {"tool_choice": "none"}, ToolChoice("none")),
        (CHAT, {"tool_choice": "required", "parallel_tool_calls": False}, ToolChoice("required", (), False)),
        (CHAT, {"tool_choice": CHAT_TOOLS[1]}, ToolChoice("required", ("remove",), False)),
        (
            CHAT,
            {
                "tool_choice": {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "auto", "tools": CHAT_TOOLS[:1]},
                }
            },
            ToolChoice("auto", ("read",)),
        ),
        (
            MESSAGES,
            {"tool_choice": {"type": "any", "disable_parallel_tool_use": True}},
            ToolChoice("required", (), False),
        ),
        (MESSAGES, {"tool_choice": {"type": "tool", "name": "remove"}}, ToolChoice("required", ("remove",))),
        (
            RESPONSES,
            {"tool_choice": {"type": "function", "name": "remove"}},
            ToolChoice("required", ("remove",), False),
        ),
    ],
)
def test_the_choice_of_tools_reaches_the_engine(endpoint, path, fields, expected):
    tools = {CHAT: CHAT_TOOLS, MESSAGES: MESSAGES_TOOLS, RESPONSES: RESPONSES_TOOLS}[path]
    assert endpoint.post(path, **asking(path, tools=tools, **fields))[0] == 200
    assert endpoint.model.last_request.tool_choice == expected


def test_a_random_model_keeps_to_a_schema_in_each_protocol(endpoint):
    request = {"model": "any", "messages": [user("a")], "max_tokens": 200}
    named = {"name": "choice", "schema": CHOICE}
    chat = endpoint.openai.chat.completions.create(
        **request, reasoning_effort="none", response_format={"type": "json_schema", "json_schema": named}
    )
    message = endpoint.anthropic.messages.create(
        **request, output_config={"format": {"type": "json_schema", "schema": CHOICE}}
    )
    response = endpoint.openai.responses.create(
        input="a", reasoning={"effort": "none"}, text={"format": {"type": "json_schema", **named}}
    )
    for text in (chat.choices[0].message.content, message.content[0].text, response.output_text):
        assert json.loads(text) in ({"pick": "old"}, {"pick": "quiet"})


def test_logprobs_and_a_bias(endpoint):
    options = {"model": "any", "messages": [user("a")], "max_tokens": 3, "reasoning_effort": "none"}
    options |= {"logit_bias": {" river": 100}, "logprobs": True, "top_logprobs": 2}
    (choice,) = endpoint.openai.chat.completions.create(**options).choices
    chunks = endpoint.openai.chat.completions.create(**options, stream=True)
    streamed = [token for chunk in chunks if (part := chunk.choices[0].logprobs) for token in part.content]
    assert choice.message.content.split() == ["river"] * 3
    for tokens in (choice.logprobs.content, streamed):
        assert [(token.token, len(token.top_logprobs)) for token in tokens] == [(" river", 2)] * 3
        assert all(token.logprob <= token.top_logprobs[0].logprob < 0 for token in tokens)


def test_a_call_that_is_cut_off_is_not_reported_as_one_to_run(endpoint):
    endpoint.model.say(*[thought("a", call("read", path="x" * 200))] * 3)
    _, chat = endpoint.post(CHAT, **asking(CHAT, limit=100, tools=CHAT_TOOLS))
    _, message = endpoint.post(
        MESSAGES, **asking(MESSAGES, limit=100, tools=MESSAGES_TOOLS, thinking={"type": "adaptive"})
    )
    _, response = endpoint.post(RESPONSES, **asking(RESPONSES, limit=100, tools=RESPONSES_TOOLS))
    assert (chat["choices"][0]["finish_reason"], message["stop_reason"]) == ("length", "max_tokens")
    assert (response["status"], [item["type"] for item in response["output"]]) == (
        "incomplete",
        ["reasoning"],
    )
    assert [block["type"] for block in message["content"]] == ["thinking"]
    assert "tool_calls" not in chat["choices"][0]["message"]


def test_a_reminder_beside_a_result_is_not_a_new_question(endpoint):
    use = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read", "input": {}}]}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "No such file", "is_error": True}
    for text, role in (("<system-reminder>Be brief</system-reminder>", "system"), ("Stop", "user")):
        endpoint.post(
            MESSAGES, max_tokens=1, messages=[user("a"), use, user([result, {"type": "text", "text": text}])]
        )
        last_two = [(each.role, each.content) for each in endpoint.model.last_request.chat.segments[-2:]]
        assert last_two == [("tool", "The tool failed.\n\nNo such file"), (role, text)]


def test_anthropics_stop_sequence_is_named(endpoint):
    endpoint.model.say("old stone END more")
    _, message = endpoint.post(MESSAGES, **asking(MESSAGES, limit=99, stop_sequences=["never", " END"]))
    assert message["content"] == [{"type": "text", "text": "old stone"}]
    assert (message["stop_reason"], message["stop_sequence"]) == ("stop_sequence", " END")


def test_counting_agrees_with_usage_and_reads_nothing(endpoint):
    request = {"model": "any", "system": prose(50, 0), "messages": [user("a")], "tools": MESSAGES_TOOLS}
    endpoint.post(CHAT, **asking(CHAT))  # waits for the model
    before = endpoint.openai.get("/cache", cast_to=object)["read_tokens"]
    counted = endpoint.anthropic.messages.count_tokens(**request).input_tokens
    assert endpoint.openai.get("/cache", cast_to=object)["read_tokens"] == before
    usage = endpoint.anthropic.messages.create(**request, max_tokens=1).usage
    assert counted == usage.input_tokens + usage.cache_read_input_tokens


def test_codexs_tools_come_back_in_their_own_forms(endpoint):
    tools = [
        {"type": "namespace", "name": "files", "description": "", "tools": RESPONSES_TOOLS},
        {"type": "custom", "name": "patch"},
        {"type": "web_search"},
    ]
    endpoint.model.say(thought("A plan", call("files__read", path="a"), call("patch", input="+ line")))
    options = {"tools": tools, "include": ["reasoning.encrypted_content"]}
    events = [
        event.to_dict() for event in endpoint.openai.responses.create(input="a", stream=True, **options)
    ]
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event)
    reasoning, read, patch = Response.model_validate(events[-1]["response"]).output
    assert (read.namespace, read.name, patch.type, patch.input) == (
        "files",
        "read",
        "custom_tool_call",
        "+ line",
    )
    sent_back = [
        user("a"),
        {"type": "reasoning", "summary": [], "encrypted_content": reasoning.encrypted_content},
        read,
        patch,
        {"type": "function_call_output", "call_id": read.call_id, "output": "x"},
        {"type": "custom_tool_call_output", "call_id": patch.call_id, "output": "y"},
    ]
    endpoint.openai.responses.create(input=sent_back, max_output_tokens=1, **options)
    reply = endpoint.model.last_request.chat.messages[1]
    assert (reply.reasoning.strip(), [each.name for each in reply.calls]) == (
        "A plan",
        ["files__read", "patch"],
    )


def test_an_overflow_is_told_as_each_protocols_clients_expect(endpoint):
    long = prose(9000, 0)
    with pytest.raises(anthropic.BadRequestError, match=r"prompt is too long: 90\d\d tokens > 8192 maximum"):
        endpoint.anthropic.messages.create(model="any", max_tokens=1, messages=[user(long)], stream=True)
    with pytest.raises(openai.BadRequestError, match="maximum context length is 8192 tokens") as overflow:
        endpoint.openai.responses.create(input=long)
    assert overflow.value.code == "context_length_exceeded"
    lines = (
        endpoint.send("POST", RESPONSES, asking(RESPONSES, long, stream=True)).read().decode().split("data: ")
    )
    assert json.loads(lines[-1])["response"]["error"]["code"] == "context_length_exceeded"
    with pytest.raises(openai.APIError, match="maximum context length"):
        list(endpoint.openai.responses.create(input=long, stream=True))


def test_fields_that_cannot_change_the_answer_are_ignored(endpoint):
    extras = {"metadata": {"a": 1}, "some_future_field": [1], "mirostat": 0, "temperature": None}
    extras["chat_template_kwargs"] = {"preserve_thinking": True}
    assert [endpoint.post(path, **asking(path, "half \ud83d", **extras))[0] for path in PATHS] == [200] * 3
    assert endpoint.model.last_request.chat.messages[0].text == "half \ufffd"


def test_what_would_be_got_wrong_is_refused_by_name(endpoint):
    pdf = {"type": "document", "source": {"type": "base64", "data": "AAAA"}}
    calling = {
        "role": "assistant",
        "tool_calls": [{"id": "a", "function": {"name": "read", "arguments": "{}"}}],
    }
    for path, fields, named in [
        (CHAT, {"mirostat": 2}, "`mirostat`"),
        (CHAT, {"tools": CHAT_TOOLS, "pin_messages": 1}, "A pin cannot hold tools"),
        (CHAT, {"messages": [user("a"), calling, user("b")], "pin_messages": 2}, "A pin cannot hold tools"),
        (CHAT, {"messages": [user("a"), calling]}, "their results must follow"),
        (CHAT, {"response_format": {"type": "json_schema"}}, "lacks its `json_schema`"),
        (MESSAGES, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "`web_search`"),
        (MESSAGES, {"messages": [user([pdf])]}, "document only as plain text"),
        (MESSAGES, {"messages": [user([{"type": "video"}])]}, "'video'"),
        (RESPONSES, {"previous_response_id": "resp_1"}, "stores no responses"),
        (RESPONSES, {"input": [{"type": "item_reference", "id": "a"}]}, "stores no responses"),
    ]:
        status, body = endpoint.post(path, **asking(path, **fields))
        assert (status, body["error"]["type"], "type" in body) == (
            400,
            "invalid_request_error",
            path == MESSAGES,
        )
        assert named in body["error"]["message"]
        assert endpoint.recent[0]["problem"] == body["error"]["message"]


def test_an_address_with_one_v1_too_many_is_named(endpoint):
    status, body = endpoint.post(f"/v1{MESSAGES}", **asking(MESSAGES))
    assert (status, body["error"]["message"]) == (404, "Branchline has no route '/v1/v1/messages'.")


@pytest.mark.parametrize(
    "fields",
    [{"enable_thinking": False}, {"reasoning": {"enabled": False}}, {"reasoning": {"effort": "none"}}],
)
def test_other_servers_ways_to_turn_reasoning_off(fields):
    assert not completion_of(parse_request(json.dumps(asking(CHAT, **fields)).encode())).thinking


def test_health_and_the_model_with_its_context(endpoint):
    endpoint.post(CHAT, **asking(CHAT))  # waits for the model
    assert json.load(endpoint.send("GET", "/health")) == {"status": "ok"}
    (listed,) = endpoint.openai.models.list()
    assert (listed.context_length, endpoint.openai.models.retrieve(listed.id)) == (8192, listed)
    assert [model.max_input_tokens for model in endpoint.anthropic.models.list()] == [8192]


@pytest.fixture
def held_up(endpoint, monkeypatch):
    """The engine stands still in its first pass until this is set."""
    monkeypatch.setattr("app.api.protocols.sending.STREAM_KEEP_ALIVE_SECONDS", 0.01)
    monkeypatch.setattr("app.api.protocols.sending.WHOLE_KEEP_ALIVE_SECONDS", 0.01)
    released = threading.Event()
    endpoint.model.on_pass = lambda runs: released.wait() if any(runs) else None
    yield released
    released.set()


@pytest.mark.parametrize(
    ("path", "sign"),
    [(CHAT, b": keep-alive\n"), (MESSAGES, b"event: ping\n"), (RESPONSES, b"event: keepalive\n")],
)
def test_a_stream_is_kept_alive_while_its_prompt_is_read(endpoint, held_up, path, sign):
    response = endpoint.send("POST", path, asking(path, stream=True))
    assert sign in iter(response.readline, b"")
    held_up.set()
    assert b"delta" in response.read()


def test_a_whole_answer_is_kept_alive_too(endpoint, held_up):
    response = endpoint.send("POST", CHAT, asking(CHAT))
    assert response.read(2) == b"  "
    held_up.set()
    assert json.load(response)["usage"]["completion_tokens"] == 4


def test_a_whole_answer_that_fails_after_its_status_is_not_taken_for_one(endpoint, held_up):
    response = endpoint.send("POST", CHAT, asking(CHAT))
    endpoint.model.before_sample = lambda *_: 1 / 0
    held_up.set()
    with pytest.raises(http.client.IncompleteRead):
        response.read()


def test_stored_pins_keep_their_names():
    """These ids are from release 0.3.0."""
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}
    messages = [
        {"role": "developer", "content": "Rules é"},
        user([{"type": "text", "text": "a", "cache_control": {}}, image]),
        {"role": "assistant", "content": None, "reasoning_content": "b", "tool_calls": []},
    ]
    assert completion_of(parse_request(json.dumps({"messages": messages}).encode())).pin_ids == (
        "001c858840c4fc710eb215a4e84a862e",
        "ff323f2f10f36f7d9b6a7f7172a95705",
        "d10dd4d99ffe95d2c8cc0a6409924a85",
    )
