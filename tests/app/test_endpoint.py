"""`branchline serve` and the window's endpoint, through the official client."""

import base64
import http.client
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import openai
import pytest

from app.folders import Folders
from app.settings import KnownModel, Settings, save_settings
from app.ui.sidebar.menus import pin_entries
from engine.chat import ModelOptions, Sampling
from engine.commands import Generate, Priority
from engine.events import Finished
from tests.addons import picture, write_projector
from tests.models import prose, write_model
from tests.rig import chat, extend, turn


class Served:
    def __init__(self, model, folder, *flags):
        command = [sys.executable, "-m", "app", "serve", "--model", model, "--data-dir", folder, "--port=0"]
        self.process = subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True)
        self.url = next(
            found[0] for line in self.process.stderr if (found := re.findall(r"http://\S+", line))
        )
        self.client = client_of(self.url)

    def ask(self, messages, **options):
        return self.client.chat.completions.create(
            model="any", messages=messages, **{"max_tokens": 4, "temperature": 0} | options
        )

    def get(self, path):
        return self.client.get(path, cast_to=object)

    def raw(self, body=b"", **headers):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc)
        connection.request("POST", "/v1/chat/completions", body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)["error"]["message"]

    def end(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode


def client_of(url, key="key"):
    return openai.OpenAI(
        base_url=url, api_key=key, max_retries=0, http_client=openai.DefaultHttpxClient(trust_env=False)
    )


def user(content):
    return {"role": "user", "content": content}


def followed(messages, completion, text):
    return [*messages, {"role": "assistant", "content": completion.choices[0].message.content}, user(text)]


def read_tokens(completion):
    return completion.usage.prompt_tokens - completion.usage.prompt_tokens_details.cached_tokens


@pytest.fixture
def serve(tiny, tmp_path):
    servers = []

    def start(*flags, model=None):
        servers.append(Served(model or tiny("hybrid"), tmp_path, *flags))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            server.end()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_projector(folder / "mmproj.gguf", "gemma3")
    served = Served(write_model(folder / "seer.gguf", "attention"), folder, "--context", "4096")
    yield served
    served.end()


def test_streamed_and_whole_answers_agree(server):
    assert [model.id for model in server.client.models.list()] == ["seer"]
    messages = [{"role": "developer", "content": prose(200, 0)}, user([{"type": "text", "text": "a river"}])]
    options = {"max_tokens": 20, "temperature": 1, "seed": 7, "top_p": 0.9, "n": 1, "user": "someone"}
    whole = server.ask(messages, **options)
    *chunks, last = server.ask(messages, stream=True, stream_options={"include_usage": True}, **options)
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    )
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "length")
    assert (last.usage.completion_tokens, last.usage.prompt_tokens, read_tokens(last)) == (
        20,
        whole.usage.prompt_tokens,
        1,
    )


def test_stop_strings(server):
    text = server.ask([user("a stone")], max_tokens=60).choices[0].message.content
    stop = re.findall("[a-z]{3}", text)[-1]
    choice = server.ask([user("a stone")], max_tokens=60, stop=["never", stop]).choices[0]
    assert (choice.message.content, choice.finish_reason) == (text.partition(stop)[0], "stop")


def test_reasoning_comes_apart_from_the_answer(server):
    begun = {"role": "assistant", "content": "", "reasoning_content": "a plan"}
    message = server.ask([user("a"), begun], max_tokens=9).choices[0].message
    assert (bool(message.reasoning_content), message.content) == (True, "")


@pytest.mark.parametrize("begun", ["<", "<th", "a <"])
def test_a_continued_message_is_not_said_again(server, begun):
    messages = [user("a"), {"role": "assistant", "content": begun}]
    one, two = (server.ask(messages, max_tokens=count).choices[0].message.content for count in (1, 9))
    assert two.startswith(one.rstrip("\ufffd"))
    assert two and "<" not in two[:3]


@pytest.mark.parametrize(
    "limit",
    [{"max_tokens": 0}, {"max_tokens": None, "max_completion_tokens": 0}, {"max_completion_tokens": 0}],
)
def test_a_limit_of_zero_reads_the_prompt_and_writes_nothing(server, limit):
    messages = [user(prose(100, str(limit)))]
    done = server.ask(messages, **limit)
    assert (done.usage.completion_tokens, done.choices[0].message.content) == (0, "")
    assert done.choices[0].finish_reason == "length"
    assert read_tokens(server.ask(messages)) <= 1


def test_an_image_is_cached_by_its_content(server):
    def showing(seed):
        url = "data:image/png;base64," + base64.b64encode(picture(seed)).decode()
        return [user([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "a"}])]

    first, other, again = (read_tokens(server.ask(showing(seed))) for seed in (0, 1, 0))
    assert min(first, other) > 16 > again


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"functions": [{"name": "f"}]}, "`functions`"),
        ({"n": 33}, "<= 32 - at `$.n`"),
        ({"n": 0}, ">= 1 - at `$.n`"),
        ({"extra_body": {"grammar": "root ::= [a]"}}, "`grammar`"),
        ({"temperature": -1}, "temperature"),
        ({"messages": [{"role": "function", "content": "x"}]}, "'function'"),
        (
            {"messages": [user([{"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/x"}}])]},
            "data URL",
        ),
        ({"messages": [user(prose(3000, 0))] * 2, "stream": True}, "and the context holds 4,096"),
        ({"extra_body": {"pin_messages": 2}}, "`pin_messages`"),
    ],
)
def test_what_cannot_be_done_is_named(server, options, named):
    with pytest.raises(openai.BadRequestError) as refusal:
        server.ask(**{"messages": [user("a")]} | options)
    assert named in refusal.value.body["message"]


def test_an_overflow_has_the_code_that_clients_look_for(server):
    with pytest.raises(openai.BadRequestError) as overflow:
        server.ask([user(prose(5000, 0))])
    with pytest.raises(openai.BadRequestError) as other:
        server.ask([user("a")], temperature=-1)
    assert (overflow.value.code, other.value.code) == ("context_length_exceeded", None)


def test_guards(server):
    assert server.raw(Host="other.example")[0] == 403
    assert server.raw(Origin="https://page.example")[0] == server.raw(Origin="null")[0] == 403
    assert server.raw(b"{")[0] == 400
    assert server.raw(**{"Content-Length": str(2**30)})[0] == 413


def test_a_disconnect_stops_its_request(server):
    held = server.get("/cache")["ram_bytes"]
    stream = server.ask([user("a")], max_tokens=None, stream=True)
    next(stream)
    stream.close()
    server.ask([user("a quiet garden")])
    assert server.get("/cache")["ram_bytes"] - held < 2000 * 1024  # the whole context would take twice that


def test_clients_at_once_get_what_they_would_get_alone(server):
    questions = [[user(prose(50, index))] for index in range(6)]
    with ThreadPoolExecutor(6) as pool:
        together = [done.choices[0].message.content for done in pool.map(server.ask, questions)]
    assert together == [server.ask(question).choices[0].message.content for question in questions]


def test_the_minimum_protects_a_long_conversation_from_side_requests(serve, tiny, tmp_path):
    """With one sequence, so that the side requests displace the conversation from the model's memory."""
    known = {str(tiny("hybrid")): KnownModel(ModelOptions(sequences=1))}
    save_settings(Folders.under(tmp_path).settings, Settings(models=known))
    server = serve(
        "--conversation-cache-slots=2", "--conversation-cache-min-tokens=1000", "--disk-cache-mib=0"
    )
    messages = [user(prose(2000, 0))]
    for round in range(2):
        messages = followed(messages, server.ask(messages), "a river")
        for index in range(3):
            server.ask([user(prose(100, f"{round} {index}"))])
    assert read_tokens(server.ask(messages)) < 32
    figures = server.get("/cache")
    assert (figures["skipped_parks"], figures["evictions"], figures["slots"]) == (
        {"below the minimum": 6},
        0,
        1,
    )
    assert (figures["parks"], figures["restores"], figures["disk_bytes"]) == (2, 2, 0)


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM")
def test_pins_and_conversations_outlast_sigterm(serve):
    server = serve()
    system = {"role": "system", "content": prose(1000, 0)}
    messages = [system, user(prose(500, 1))]
    for _ in range(2):
        first = server.ask(messages, extra_body={"pin_messages": 1})
    assert server.end() == 0
    server = serve("--api-key", "key")
    assert read_tokens(server.ask(followed(messages, first, "a"))) < 32
    (pin,) = server.get("/pins")["data"]
    assert (pin["tokens"] > 1000, server.get("/cache")["pins"]) == (True, 1)
    server.client.delete(f"/pins/{pin['id']}", cast_to=object)
    assert server.get("/cache")["pins"] == 0
    with pytest.raises(openai.AuthenticationError):
        client_of(server.url, "wrong").models.list()


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM")
def test_sigterm_cuts_a_reply_with_an_error_and_ends_while_clients_keep_asking(serve):
    server = serve("--context", "65536")
    has_ended = threading.Event()
    stream = server.ask([user("a")], max_tokens=None, stream=True)
    next(stream)

    def keep_asking():
        answers = 0
        while not has_ended.is_set() and answers < 20:
            with suppress(openai.APIConnectionError, openai.InternalServerError):
                server.ask([user("a river")])
                answers += 1
        return answers

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            server.process.terminate()
            with pytest.raises(openai.APIError, match="shutting down"):
                list(stream)
            server.process.communicate(timeout=60)
        finally:
            has_ended.set()
    assert (server.process.returncode, [asker.result() for asker in askers]) == (0, [0, 0, 0])


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM")
def test_a_cleared_cache_stays_empty(serve, tmp_path):
    server = serve()
    server.ask([user(prose(300, 0))], extra_body={"pin_messages": 1})
    server.ask([user(prose(300, 1))])
    assert server.client.delete("/cache", cast_to=object) == {"deleted": True}
    assert (list((tmp_path / "cache").iterdir()), server.get("/cache")["disk_bytes"]) == ([], 0)
    assert server.end() == 0
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_pin_that_cannot_fit_is_a_400(serve):
    server = serve("--conversation-cache-mib=1")
    with pytest.raises(openai.BadRequestError, match=r"larger than the 1\.0 MiB budget"):
        server.ask([user(prose(4000, 0))], extra_body={"pin_messages": 1})
    assert server.get("/cache")["pins"] == 0


def test_the_window_does_not_wait_for_a_request_that_has_not_begun(rig):
    engine = rig()
    question = extend(chat(), turn("user", "a"))
    short = Sampling(max_tokens=3)
    long = Sampling(max_tokens=40)
    engine.inbox.put(Generate("under way", question, short, priority=Priority.PROGRAM))
    engine.engine.step()
    engine.do(
        Generate("waiting", question, long, priority=Priority.PROGRAM), Generate("window", question, short)
    )
    finished = [event.id for event in engine.events if isinstance(event, Finished)]
    assert finished.index("window") < finished.index("waiting")


def test_the_windows_switch_serves_the_same_cache_and_pins(app):
    assert app.workspace.endpoint.server is None
    app.press("Ctrl+,")
    app.dialog.endpoint.port.setValue(0)
    app.dialog.endpoint.switch.setChecked(True)
    app.dialog.accept()
    app.send(prose(500, 0))
    create = client_of(app.workspace.endpoint.server.url).chat.completions.create
    options = {"model": "any", "max_tokens": 1, "extra_body": {"pin_messages": 1}}
    assert read_tokens(create(messages=[user(prose(500, 0))], **options)) < 32
    app.until(lambda: app.sidebar("pin"))
    pin_entries(app.window, app.workspace, next(iter(app.workspace.pins.all)))["Release"]()
    app.restart()
    assert client_of(app.workspace.endpoint.server.url).get("/pins", cast_to=object)["data"] == []
