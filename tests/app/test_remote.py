"""Remote models: a real llama-server, our own endpoint, and a stand-in that misbehaves. All on loopback."""

import shutil
import socket
import subprocess
import threading
import time

import pytest
from PySide6.QtCore import Qt

from app.settings import KnownModel, Preset
from engine.chat import Remote, Sampling
from engine.commands import Generate
from engine.errors import EngineError
from engine.events import Totals
from engine.remote import RemoteReply, list_models
from tests.app.keys import keys  # noqa: F401
from tests.app.remote_server import remote_server
from tests.app.test_endpoint import Served
from tests.models import prose
from tests.rig import chat, extend, turn


def use(app, address):
    remote = Remote(Remote.at(address).url, "any")
    app.workspace.models.load(remote.key, KnownModel(remote=remote))
    app.until(lambda: not app.workspace.models.loading)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def misbehaving():
    with remote_server() as server:
        yield server


def test_a_chat_moves_to_our_own_endpoint_and_back(app, tiny, tmp_path, keys):  # noqa: F811
    served = Served(tiny("hybrid"), tmp_path / "served", "--api-key", "a secret")
    local = app.workspace.models.path
    app.send(prose(300, 0))
    app.press("Ctrl+M")
    page = app.dialog.remote
    app.dialog.tabs.setCurrentIndex(2)
    page.url.setText(served.url)
    for key, outcome in (
        ("wrong", lambda: "refused the API key" in page.problem.text()),
        ("a secret", lambda: page.list.rows),
    ):
        page.key.setText(key)
        app.qtbot.keyClick(page.key, Qt.Key.Key_Return)
        app.until(outcome)
    app.choose("remote", rows=page.list)
    app.restart()
    assert app.window.chat.composer.send.text().startswith("Send to 127.0.0.1:")
    assert (keys, "a secret" in app.folders.settings.read_text("utf-8")) == ({served.url: "a secret"}, False)
    first = app.send("a").stats
    second = app.send("a river").stats
    assert (first.reused_tokens, second.reused_tokens > 300, second.written_tokens) == (0, True, 8)
    served.end()
    app.workspace.models.load(local)
    assert app.send("a").stats.reused_tokens > 300


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the path")
def test_a_real_llama_server(app, starter):
    port = free_port()
    address = f"127.0.0.1:{port}"
    server = subprocess.Popen(
        ["llama-server", "-m", starter, "--port", str(port), "-c", "2048"], stderr=subprocess.DEVNULL
    )
    try:
        while server.poll() is None:
            try:
                list_models(Remote.at(address), "")
                break
            except EngineError:
                time.sleep(0.2)
        use(app, address)
        app.workspace.preferences.change(defaults=Preset(sampling=Sampling(temperature=0, max_tokens=4)))
        begun = app.send("What is the capital of France?")
        app.message_actions.resume(begun)
        app.settle()
        assert app.path[-1].content.startswith("The capital of France is Paris.")
        assert app.send("And of Italy?").stats.reused_tokens > 30
    finally:
        server.terminate()
        server.wait()


def test_drafts_are_never_sent_and_a_missing_count_is_said(app, misbehaving):
    misbehaving.deltas = [("<think>a plan</think>Hi", "stop")]
    use(app, misbehaving.address)
    app.editor.setPlainText("a private draft")
    app.until(lambda: app.chats.current.chat.draft)
    reply = app.send("a river")
    assert [body["messages"] for body in misbehaving.received] == [[{"role": "user", "content": "a river"}]]
    assert (reply.reasoning, reply.content) == ("a plan", "Hi")
    assert app.window.panel.figures.details.lines["Last reply"].value.text() == "not reported by the server"


@pytest.mark.parametrize(
    ("status", "cause"),
    [(200, "broke off"), (401, "refused the API key"), (429, "limiting requests"), (500, "answered 500")],
)
def test_a_failure_is_told_and_keeps_the_partial_reply(app, misbehaving, status, cause):
    misbehaving.status = status
    misbehaving.deltas = [("Half a", None)]
    use(app, misbehaving.address)
    reply = app.send("a")
    assert cause in app.texts(app.view(reply))
    app.restart()
    assert [message.content for message in app.path] == ["a", "Half a" if status == 200 else ""]


def test_a_refused_connection(app):
    use(app, f"127.0.0.1:{free_port()}")
    assert "failed or broke off" in app.send("a").error


def test_stop_does_not_wait_for_a_silent_server(app, misbehaving):
    misbehaving.deltas = [("Half a", None)]
    misbehaving.may_end.clear()
    use(app, misbehaving.address)
    app.send("a", wait=False)
    app.until(lambda: app.path[-1].content)
    app.message_actions.stop()
    app.settle()
    assert (app.path[-1].stats.ending, app.path[-1].content) == ("stopped", "Half a")


def test_a_fast_reply_that_is_stopped_did_not_break_off(misbehaving):
    """The thread that reads the stream sees Stop first, and ends while the engine is between two steps."""
    misbehaving.deltas = [("word ", None)] * 10_000
    misbehaving.pause_seconds = 0.01
    request = Generate("reply", extend(chat(), turn("user", "a")))
    texts = []
    others = set(threading.enumerate())
    steps = RemoteReply(Remote.at(misbehaving.address), request, Totals(), texts.append).run()
    while len(texts) < 3:
        next(steps)
    request.stop.set()
    for thread in set(threading.enumerate()) - others:
        if thread.name == "remote":
            thread.join()
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
    assert end.value.value.stats.ending == "stopped"


def test_one_thread_steps_several_replies_while_their_server_is_silent(misbehaving):
    misbehaving.deltas = [("Half a", None)]
    misbehaving.may_end.clear()
    requests = [Generate(id, extend(chat(), turn("user", id))) for id in "abc"]
    deltas = []
    remote = Remote.at(misbehaving.address)
    replies = [RemoteReply(remote, request, Totals(), deltas.append).run() for request in requests]
    while len(deltas) < len(requests):
        for steps in replies:
            next(steps)
    assert {delta.id: delta.answer for delta in deltas} == dict.fromkeys("abc", "Half a")
    requests[0].stop.set()
    with pytest.raises(StopIteration) as end:
        next(replies[0])
    assert end.value.value.stats.ending == "stopped"
    misbehaving.may_end.set()
    for steps in replies[1:]:
        with pytest.raises(EngineError, match="broke off"):
            list(steps)


@pytest.mark.parametrize("mishap", ["stopped", "missing", "replaced"])
def test_what_was_meant_for_a_local_model_never_reaches_the_server(app, misbehaving, tmp_path, mishap):
    misbehaving.deltas = [("Half a", None)]
    misbehaving.may_end.clear()
    models = app.workspace.models
    local = models.path
    use(app, misbehaving.address)
    remote = models.path
    app.send("public", wait=False)  # keeps the engine busy, so that the load cannot end before Send
    app.until(lambda: app.path[-1].content)
    app.chats.new()
    models.load(str(tmp_path / "missing.gguf") if mishap == "missing" else local)
    app.send("private", wait=False)
    if mishap == "stopped":
        models.cancel()
    elif mishap == "replaced":
        models.load(remote)
    misbehaving.may_end.set()
    app.settle()
    app.until(lambda: not models.loading)
    assert [message.content for message in app.path] == ["private", ""]
    assert "is not loaded" in app.path[-1].error
    if mishap != "replaced":
        app.click("Try again", app.view(app.path[-1]))
        app.settle()
    assert [body["messages"][-1]["content"] for body in misbehaving.received] == ["public"]


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("example.org/api/v1", "https://example.org/api/v1"),
        ("example.org:8080", "https://example.org:8080/v1"),
        ("//example.org", "https://example.org/v1"),
        ("localhost.example.org", "https://localhost.example.org/v1"),
        ("192.168.1.2.example.org", "https://192.168.1.2.example.org/v1"),
        ("localhost:1@example.org", "https://localhost:1@example.org/v1"),
        ("example\u3002org", "https://example\u3002org/v1"),
        ("example.org/to/http://other", "https://example.org/to/http://other"),
        ("203.0.113.5:8080", "https://203.0.113.5:8080/v1"),
        ("172.32.0.1", "https://172.32.0.1/v1"),
        ("3405803781", "https://3405803781/v1"),
        ("[2001:db8::1]:8080", "https://[2001:db8::1]:8080/v1"),
        ("[oops", "https://[oops/v1"),
        ("http://example.org", "http://example.org/v1"),
        (" LocalHost:8080/v1/chat/completions ", "http://LocalHost:8080/v1"),
        ("127.0.0.1:8080", "http://127.0.0.1:8080/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
        ("[fd00::5]", "http://[fd00::5]/v1"),
        ("192.168.1.2:8000/v1", "http://192.168.1.2:8000/v1"),
        ("10.0.0.7", "http://10.0.0.7/v1"),
        ("172.16.0.1", "http://172.16.0.1/v1"),
        ("server:8080", "http://server:8080/v1"),
        ("tower.local.:8080", "http://tower.local.:8080/v1"),
    ],
)
def test_an_address_without_a_scheme_is_encrypted_unless_it_is_local(typed, url):
    assert Remote.at(typed).url == url
