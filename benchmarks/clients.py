"""The programs under test: a server by its endpoint, and the real window by its keyboard."""

import socket
import subprocess
import time
from dataclasses import replace

import openai
import psutil
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.commands.window import warm_up
from app.control.workspace import Workspace
from app.folders import Folders
from app.settings import EndpointSettings, KnownModel, Preset
from app.store.conversion import converted
from app.store.values import SamplingRecord
from app.ui.window import Window
from benchmarks.scenarios import REPLY_TOKENS, Answer, Written, say
from engine.chat import Sampling

# A person's pace, in seconds: from opening a chat to the first key, between keys, and before Enter.
GLANCE = 0.8
KEY_GAP = 0.17
BEFORE_ENTER = 0.3

_IDLE_CPU_PERCENT = 20


def run_for(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def run_until(condition):
    while not condition():
        run_for(0.05)


def wait_until_idle(process):
    """A program may go on working after its reply, which would slow down the next contender."""
    process.cpu_percent()
    run_for(0.2)
    while process.cpu_percent() > _IDLE_CPU_PERCENT:
        run_for(0.2)


class ApiClient:
    """OpenAI's chat API at an address."""

    def __init__(self, url):
        http = openai.DefaultHttpxClient(trust_env=False)
        self.api = openai.OpenAI(base_url=url, api_key="none", max_retries=0, http_client=http)

    def write(self, messages, max_tokens, on_text=None, **sampling):
        """The reply is given up as soon as `on_text`, which hears of each piece, returns true."""
        written = Written(began=time.perf_counter())
        options = {"temperature": 0, "max_tokens": max_tokens, "stream_options": {"include_usage": True}}
        create = self.api.chat.completions.create
        with create(model="any", messages=messages, stream=True, **options | sampling) as chunks:
            for chunk in chunks:
                if chunk.usage:
                    _count(written, chunk)
                if text := "".join(choice.delta.content or "" for choice in chunk.choices):
                    written.text += text
                    written.first = written.first or time.perf_counter()
                    if on_text and on_text():
                        break
        written.ended = time.perf_counter()
        written.first = written.first or written.ended
        return written


def _count(written, chunk):
    """llama-server sends a usage for each choice, and reports its accepted proposals beside it."""
    usage = chunk.usage
    written.tokens += usage.completion_tokens
    written.read_tokens += usage.prompt_tokens - usage.prompt_tokens_details.cached_tokens
    if usage.completion_tokens_details:
        written.accepted_tokens += usage.completion_tokens_details.accepted_prediction_tokens or 0
    else:
        written.accepted_tokens += getattr(chunk, "timings", {}).get("draft_n_accepted", 0)


class ServerClient:
    def __init__(self, command, saves_slots=False, directory=None):
        self._command = command
        self._saves_slots = saves_slots
        self._directory = directory
        self._start()

    def write(self, messages, max_tokens, **options):
        return self._client.write(messages, max_tokens, **options)

    def rewrite(self, messages, max_tokens):
        """To a server, an edited question is one more request."""
        return self.write(messages, max_tokens)

    def ask(self, messages):
        written = self.write(messages, REPLY_TOKENS)
        return Answer(written.text, (written.first - written.began) * 1000, written.read_tokens)

    def revisit(self, messages):
        """Restoring a slot by hand is part of the wait."""
        began = time.perf_counter()
        if self._saves_slots:
            self._slot_action(self._slot, "restore")
        restoring_ms = (time.perf_counter() - began) * 1000
        answer = self.ask(messages)
        answer.first_token_ms += restoring_ms
        return answer

    def settle(self):
        wait_until_idle(psutil.Process(self._process.pid))

    def restart(self):
        if self._saves_slots:
            self._slot = max(range(4), key=lambda slot: self._slot_action(slot, "save")["n_saved"])
        self.close()
        self._start()

    def close(self):
        self._process.terminate()
        self._process.wait()

    def _start(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [*map(str, self._command), "--port", str(port)]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(command, stdout=quiet, stderr=quiet, cwd=self._directory)
        self._root = f"http://127.0.0.1:{port}"
        self._client = ApiClient(f"{self._root}/v1")
        while self._process.poll() is None:
            try:
                self.ask([say("user", "Hello")])
                return
            except openai.APIError:
                time.sleep(0.1)
        raise SystemExit(f"No answer from {self._command}")

    def _slot_action(self, slot, action):
        return self._client.api.post(
            f"{self._root}/slots/{slot}?action={action}", body={"filename": str(slot)}, cast_to=object
        )


class WindowClient:
    def __init__(self, model, folder, options, max_tokens=REPLY_TOKENS, observer=None):
        self._observer = observer
        self._model = str(model)
        self._folders = Folders.under(folder)
        self._options = options
        self._sampling = Sampling(temperature=0, max_tokens=max_tokens)
        self._places = {}  # the chat and the id of each reply so far
        self._start()

    def write(self, messages, max_tokens, n=1, **sampling):
        self._open(messages[:-1])
        self._choose_sampling(max_tokens=max_tokens, **sampling)
        self._editor.setPlainText(messages[-1]["content"])
        self.workspace.asking.set_count(n)
        written = self._watch(self._press_enter)
        self.workspace.asking.set_count(1)
        return written

    def rewrite(self, messages, max_tokens):
        """Edit the open chat's last question, which starts a branch beside the first."""
        self._choose_sampling(max_tokens=max_tokens)
        question = self.workspace.chats.current.on_view[-2]
        return self._watch(lambda: self.workspace.message_actions.edit(question, messages[-1]["content"]))

    def ask(self, messages):
        self._open(messages[:-1])
        self._editor.setPlainText(messages[-1]["content"])
        return self._send(messages)

    def revisit(self, messages):
        self._open(messages[:-1])
        run_for(GLANCE)
        for character in messages[-1]["content"]:
            QTest.keyClicks(self._editor, character)
            run_for(KEY_GAP)
        run_for(BEFORE_ENTER - KEY_GAP)
        return self._send(messages)

    def open_endpoint(self):
        """A client of the endpoint that shares the window's engine."""
        self.workspace.endpoint.configure(EndpointSettings(enabled=True, port=0))
        return ApiClient(self.workspace.endpoint.server.url)

    def settle(self):
        wait_until_idle(psutil.Process())

    def restart(self):
        self.close()
        self._start()

    def close(self):
        self.window.close()
        self.workspace.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _start(self):
        workspace = self.workspace = Workspace(self._folders, {}, self._observer)
        workspace.preferences.change(
            defaults=Preset(sampling=self._sampling), models={self._model: KnownModel(self._options)}
        )
        workspace.chats.new()
        self.window = Window(workspace)
        self._editor = self.window.chat.composer.editor
        self.window.show()
        workspace.start(self._model)
        run_until(lambda: not workspace.models.loading)
        warm_up()

    def _open(self, history):
        chats = self.workspace.chats
        if place := self._places.get(repr(history)):
            chats.open(place[0])
            chats.view(place[1])
        else:
            chats.new()
            self.workspace.message_actions.set_system_prompt(
                "".join(message["content"] for message in history)
            )

    def _choose_sampling(self, **changes):
        sampling = converted(replace(self._sampling, **changes), SamplingRecord)
        self.workspace.chats.current.change_chat(sampling=sampling)

    def _press_enter(self):
        QTest.keyClick(self._editor, Qt.Key.Key_Return)

    def _send(self, messages):
        written = self._watch(self._press_enter)
        conversation = self.workspace.chats.current
        reply = self.last_reply = conversation.on_view[-1]
        self._places[repr([*messages, say("assistant", reply.content)])] = conversation.chat.id, reply.id
        rate = reply.stats.tokens_per_second
        wait_ms = (written.first - written.began) * 1000
        return Answer(reply.content, wait_ms, written.read_tokens, 1000 / rate if rate else 0)

    def _watch(self, send):
        """Time what `send` asks for. The first token counts once it has been drawn."""
        replies = self.workspace.replies
        conversation = self.workspace.chats.current
        ended_ids = []

        def on_growth(id):
            if not written.first and conversation.messages[id].content:
                self.window.chat.transcript.arrange()
                self.window.chat.transcript.repaint()
                written.first = time.perf_counter()

        def on_end(_, id):
            written.ended = time.perf_counter()
            ended_ids.append(id)

        connections = [replies.grew.connect(on_growth), replies.ended.connect(on_end)]
        written = Written(began=time.perf_counter())
        send()
        run_until(lambda: not replies.streams)
        for connection in connections:
            replies.disconnect(connection)
        for reply in (conversation.messages[id] for id in ended_ids):
            written.text += reply.content
            written.tokens += reply.stats.written_tokens
            written.read_tokens += reply.stats.read_tokens
            written.accepted_tokens += reply.stats.accepted_tokens
        written.first = written.first or written.began + reply.stats.first_token_seconds
        return written
