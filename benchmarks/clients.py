"""The programs under test: a server by its endpoint, and the real window by its keyboard."""

import socket
import subprocess
import time

import openai
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.control.workspace import Workspace
from app.desktop import warm_up
from app.folders import Folders
from app.settings import KnownModel, Preset
from app.ui.window import Window
from benchmarks.scenarios import REPLY_TOKENS, Answer, say
from engine.chat import Sampling

# A person's pace, in seconds: from opening a chat to the first key, between keys, and before Enter.
GLANCE, KEY_GAP, BEFORE_ENTER = 0.8, 0.17, 0.3


def run_for(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def run_until(condition):
    while not condition():
        run_for(0.05)


class ServerClient:
    def __init__(self, command, saves_slots=False):
        self._command, self._saves_slots = command, saves_slots
        self._start()

    def ask(self, messages):
        began, first, text = time.perf_counter(), None, ""
        options = {"temperature": 0, "max_tokens": REPLY_TOKENS, "stream_options": {"include_usage": True}}
        for chunk in self._api.chat.completions.create(
            model="any", messages=messages, stream=True, **options
        ):
            text += "".join(choice.delta.content or "" for choice in chunk.choices)
            first = first or (text and time.perf_counter())
        read = chunk.usage.prompt_tokens - chunk.usage.prompt_tokens_details.cached_tokens
        return Answer(text, ((first or time.perf_counter()) - began) * 1000, read)

    def revisit(self, messages):
        """Restoring a slot by hand is part of the wait."""
        began = time.perf_counter()
        if self._saves_slots:
            self._slot_action(self._slot, "restore")
        restoring_ms, answer = (time.perf_counter() - began) * 1000, self.ask(messages)
        answer.first_token_ms += restoring_ms
        return answer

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
        quiet, http = subprocess.DEVNULL, openai.DefaultHttpxClient(trust_env=False)
        self._process = subprocess.Popen(
            [*map(str, self._command), "--port", str(port)], stdout=quiet, stderr=quiet
        )
        self._root = f"http://127.0.0.1:{port}"
        self._api = openai.OpenAI(
            base_url=f"{self._root}/v1", api_key="none", max_retries=0, http_client=http
        )
        while self._process.poll() is None:
            try:
                self.ask([say("user", "Hello")])
                return
            except openai.APIError:
                time.sleep(0.1)
        raise SystemExit(f"No answer from {self._command}")

    def _slot_action(self, slot, action):
        return self._api.post(
            f"{self._root}/slots/{slot}?action={action}", body={"filename": str(slot)}, cast_to=object
        )


class WindowClient:
    def __init__(self, model, folder, options, max_tokens=REPLY_TOKENS):
        self._model, self._folders, self._options = str(model), Folders.under(folder), options
        self._sampling = Sampling(temperature=0, max_tokens=max_tokens)
        self._places = {}  # of each reply so far: its chat and its id
        self._start()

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

    def restart(self):
        self.close()
        self._start()

    def close(self):
        self.window.close()
        self.workspace.close()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _start(self):
        workspace = self.workspace = Workspace(self._folders, {})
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

    def _send(self, messages):
        """From Enter until the first token has been drawn."""
        replies, conversation, drawn = self.workspace.replies, self.workspace.chats.current, []

        def on_growth(id):
            if not drawn and conversation.messages[id].content:
                self.window.chat.transcript.arrange()
                self.window.chat.transcript.repaint()
                drawn.append(time.perf_counter())

        connection = replies.grew.connect(on_growth)
        began = time.perf_counter()
        QTest.keyClick(self._editor, Qt.Key.Key_Return)
        run_until(lambda: not replies.streams)
        replies.disconnect(connection)
        reply = self.last_reply = conversation.on_view[-1]
        self._places[repr([*messages, say("assistant", reply.content)])] = conversation.chat.id, reply.id
        wait_ms = (drawn[0] - began if drawn else reply.stats.first_token_seconds) * 1000
        rate = reply.stats.tokens_per_second
        return Answer(reply.content, wait_ms, reply.stats.read_tokens, 1000 / rate if rate else 0)
