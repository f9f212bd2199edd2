"""Remote models: a real llama-server, our own endpoint, and a stand-in that misbehaves. All on loopback."""

import json
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import keyring
import pytest
from keyring.backend import KeyringBackend
from PySide6.QtCore import Qt

from app.settings import KnownModel, Preset
from engine.chat import Remote, Sampling
from engine.errors import EngineError
from engine.remote import list_models
from tests.app.test_endpoint import Served
from tests.models import prose


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        super().__init__()
        self.keys = {}

    def get_password(self, service, name):
        return self.keys.get(name)

    def set_password(self, service, name, key):
        self.keys[name] = key


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := MemoryKeyring())
    return ring.keys


def use(app, address):
    remote = Remote(Remote.at(address).url, "any")
    app.workspace.models.load(remote.key, KnownModel(remote=remote))
    app.until(lambda: not app.workspace.models.loading)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def misbehaving():
    """Answers with the status and the deltas that the test sets, and records what it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()
            for text, reason in server.deltas:
                chunk = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": reason}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            server.may_end.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.deltas, server.received, server.may_end = 200, [], [], threading.Event()
        server.may_end.set()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.may_end.set()
        server.shutdown()


def test_a_chat_moves_to_our_own_endpoint_and_back(app, tiny, tmp_path, keys):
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
    first, second = app.send("a").stats, app.send("a river").stats
    assert (first.reused_tokens, second.reused_tokens > 300, second.written_tokens) == (0, True, 8)
    served.end()
    app.workspace.models.load(local)
    assert app.send("a").stats.reused_tokens > 300


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the path")
def test_a_real_llama_server(app, starter):
    address = f"127.0.0.1:{(port := free_port())}"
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
        app.talk.resume(begun)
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
    assert app.window.panel.figures.values["Last reply"].text() == "not reported by the server"


@pytest.mark.parametrize(
    ("status", "cause"),
    [(200, "broke off"), (401, "refused the API key"), (429, "limiting requests"), (500, "answered 500")],
)
def test_a_failure_is_told_and_keeps_the_partial_reply(app, misbehaving, status, cause):
    misbehaving.status, misbehaving.deltas = status, [("Half a", None)]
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
    app.talk.stop()
    app.settle()
    assert (app.path[-1].stats.ending, app.path[-1].content) == ("stopped", "Half a")
