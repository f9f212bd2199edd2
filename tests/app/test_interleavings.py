"""A seeded random walk in which anything can arrive in mid-reply, from the window and the endpoint at once.

`--walks N` sets the number of seeds. The threads' timing varies from run to run, and the invariants must
hold whatever it is:

- every request ends exactly once;
- text goes only to the model that it was meant for;
- nothing that the user typed or received disappears without Delete.
"""

import http.client
import json
import random
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from app.settings import EndpointSettings, KnownModel
from app.store.records import Message, new_id
from engine.chat import ModelOptions, Remote
from engine.commands import Bench, ClearDisk, Generate, Load, Plan, Priority, Request
from engine.events import Benched, Delta, Done, Failed, Finished, Loaded
from tests.app.remote_server import remote_server
from tests.models import prose

STEPS = 60
REPLY_TOKENS = 40
OPTIONS = ModelOptions(context=2048, threads=1)
PROGRAM_MARK = "from-a-program"


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("walks")))


class Walker:
    """The user and the programs. It notes what each request was meant for, and what must be kept."""

    def __init__(self, app, traffic, seed, files, remote):
        self.app = app
        self.traffic = traffic
        self.dice = random.Random(seed)
        self.files = files
        self.remote = remote
        self.meant_for = {}  # a model's name, by the id() of the request
        self.typed = set()
        self.received = {}  # by message id
        self.connections = []
        self.benches = []
        self.has_chosen_remote = False
        self.actions = [self.send, self.ask_endpoint, self.stop, self.open_chat, self.rework] * 3
        self.actions += [self.load, self.load_badly, self.use_remote, self.disconnect, self.delete] * 2
        self.actions += [self.type, self.send_too_much, self.stop_loading, self.unload, self.pin, self.bench]
        self.actions += [self.plan, self.configure, self.clear_disk, self.confirm_deletion, self.restart]
        self.actions += [self.choose_count, self.keep] * 2
        app.limit_replies(REPLY_TOKENS)
        app.workspace.endpoint.configure(EndpointSettings(enabled=True, port=0))
        self.watch_window()

    def watch_window(self):
        self.workspace = self.app.workspace
        self.models = self.app.workspace.models
        self.workspace.replies.grew.connect(self.note_received)

    def note_received(self, id):
        self.received[id] = self.workspace.replies.streams[id].conversation.messages[id].content

    def step(self):
        if not self.models.can_reply:
            self.load()
        if not self.workspace.replies.streams:
            self.act(self.send)
        if self.dice.random() < 0.5:
            self.wait_for_a_token()
        self.act(self.dice.choice(self.actions))

    def wait_for_a_token(self):
        start = len(self.traffic)
        while self.workspace.replies.streams and Delta not in map(type, self.traffic[start:]):
            assert time.monotonic() < self.deadline, "a reply is stuck"
            self.app.qtbot.wait(1)

    def act(self, action):
        start = len(self.traffic)
        shown = self.model_on_show()
        self.deadline = time.monotonic() + 60
        action()
        for command in self.traffic[start:]:
            if isinstance(command, Load) and not command.remote:  # a message loads a model if there is none
                shown = Path(command.model).stem
            if isinstance(command, Bench) or (
                isinstance(command, Generate) and command.priority is Priority.PERSON
            ):
                self.meant_for[id(command)] = shown

    def model_on_show(self):
        """Never the remote one once the user has asked for another, whatever came of that."""
        loading = self.models.loading
        info = self.models.info
        if loading.remote if loading else info and info.is_remote:
            return f"any on {self.remote.host}" if self.has_chosen_remote else "none"
        return Path(loading.model).stem if loading else info.name if info else "none"

    def type(self):
        self.app.editor.setPlainText(f"{self.app.editor.text} {self.new_text()}")

    def new_text(self):
        self.typed.add(word := f"typed-{self.dice.getrandbits(32):08x}")
        return f"{prose(self.dice.randint(2, 80), word)} {word}"

    def send(self):
        self.type()
        self.app.message_actions.send()

    def send_too_much(self):
        self.app.editor.setPlainText(f"{self.app.editor.text} {prose(OPTIONS.context, 0)}")
        self.send()
        self.app.chats.new()

    def stop(self):
        for stream in self.some(self.workspace.replies.streams.values()):
            self.workspace.replies.stop(stream.message.id)

    def choose_count(self):
        self.workspace.asking.set_count(self.dice.randint(1, 4))

    def keep(self):
        for reply in self.some(self.workspace.asking.alternatives):
            self.workspace.asking.keep(reply)

    def open_chat(self):
        if self.dice.random() < 0.5:
            self.app.chats.open(self.dice.choice(self.app.chats.saved.every_chat()).id)
        else:
            self.app.chats.new(self.dice.choice([None, *self.workspace.pins.all.values()]))

    def rework(self):
        for message in self.some(each for each in self.app.path[-4:] if not each.pinned):
            if message.role == "user":
                text = self.new_text()
                if not self.app.message_actions.edit(message, text):  # the editor would have stayed open
                    self.typed.remove(text.split()[-1])
            elif message.role == "assistant":
                if message is self.app.path[-1]:
                    self.app.message_actions.resume(message)
                else:
                    self.app.message_actions.regenerate(message)

    def delete(self):
        conversation = self.app.chats.current
        is_undone = self.dice.random() < 0.5
        doomed = conversation.every_message()
        draft = self.app.editor.text
        if self.app.path and self.dice.random() < 0.7:
            message = self.dice.choice(self.app.path)
            doomed = conversation.subtree([message])
            draft = ""
            self.app.message_actions.delete(message)
        else:
            self.app.chats.delete(conversation.chat.id)
        if is_undone:
            self.workspace.notices.undo_deletion()
            return
        self.typed -= set(" ".join([draft, *(message.content for message in doomed)]).split())
        for message in doomed:
            self.received.pop(message.id, None)

    def confirm_deletion(self):
        self.workspace.notices.confirm_deletion()

    def load(self, kind="good"):
        self.has_chosen_remote = False
        self.models.load(str(self.dice.choice(self.files[kind])), KnownModel(OPTIONS))

    def load_badly(self):
        self.load("bad")

    def use_remote(self):
        self.has_chosen_remote = True
        self.models.load(self.remote.key, KnownModel(remote=self.remote))

    def stop_loading(self):
        self.models.cancel()

    def unload(self):
        self.models.unload()

    def pin(self):
        self.workspace.pins.create("A pin", [Message("system", prose(100, self.dice.random()))])
        for pin in list(self.workspace.pins.all.values())[:-3]:
            self.workspace.pins.release(pin)

    def bench(self):
        request = Bench(new_id(), self.app.folders.cache, 50, load_id=self.models.load_id)
        self.workspace.worker.submit(request)
        self.app.qtbot.wait(self.dice.choice([0, 20]))
        if self.dice.random() < 0.7:
            request.stop.set()

    def plan(self):
        self.workspace.worker.submit(Plan(new_id(), str(self.files["good"][0]), OPTIONS))

    def configure(self):
        name, values = self.dice.choice([("ram_mib", [0, 1, 64]), ("slots", [1, 64]), ("disk_mib", [0, 64])])
        self.workspace.preferences.set_cache(name, self.dice.choice(values))

    def clear_disk(self):
        self.workspace.worker.submit(ClearDisk(new_id()))

    def restart(self):
        self.app.restart()
        self.has_chosen_remote = bool(self.app.workspace.models.remote_host)
        self.watch_window()

    def ask_endpoint(self):
        body = {
            "messages": [{"role": "user", "content": f"{PROGRAM_MARK} {prose(80, self.dice.randrange(4))}"}],
            "max_tokens": REPLY_TOKENS,
            "stream": True,
            "stream_options": {"include_usage": True},
            "store": self.dice.random() < 0.7,
            "pin_messages": self.dice.randrange(2),
        }
        address = urlsplit(self.workspace.endpoint.server.url).netloc
        self.connections.append(http.client.HTTPConnection(address, timeout=60))
        self.connections[-1].request("POST", "/v1/chat/completions", json.dumps(body))

    def disconnect(self):
        for connection in self.some(self.connections[-2:]):
            self.connections.remove(connection)
            connection.close()

    def some(self, candidates):
        """One of them, or none if there are none."""
        candidates = list(candidates)
        return self.dice.sample(candidates, bool(candidates))


def check_answer(connection):
    """A client gets an error, or a whole reply. Quit may also close a connection that was not yet read."""
    with closing(connection), suppress(ConnectionResetError):
        response = connection.getresponse()
        text = response.read().decode()
        if response.status != 200:
            assert response.status in (400, 503), text
            return
        *chunks, last = [line.removeprefix("data: ") for line in text.split("\n") if line]
        reasons = [choice["finish_reason"] for chunk in chunks for choice in json.loads(chunk)["choices"]]
        if last != "[DONE]":
            assert (bool(json.loads(last)["error"]), any(reasons)) == (True, False)
        elif [*filter(None, reasons)] != ["stop"]:
            written = json.loads(chunks[-1])["usage"]["completion_tokens"]
            assert ([*filter(None, reasons)], written) == (["length"], REPLY_TOKENS)


def paired_with_ends(traffic):
    """Each request and its one end. No id is used twice."""
    open_requests = {}
    ended_ids = set()
    pairs = []
    for item in traffic:
        if isinstance(item, Request | ClearDisk) and item.id:
            assert item.id not in {*open_requests, *ended_ids}
            open_requests[item.id] = item
        elif isinstance(item, Delta):
            assert item.id in open_requests, "text came after the end"
        elif isinstance(item, Finished | Loaded | Benched | Done | Failed):
            assert item.id not in ended_ids, f"a second end: {item}"
            if item.id in open_requests:
                pairs.append((open_requests.pop(item.id), item))
                ended_ids.add(item.id)
    assert open_requests == {}
    return pairs


def check_models(walker, pairs, server):
    allowed = Counter()
    for request, end in pairs:
        meant_for = walker.meant_for.get(id(request))
        if meant_for and isinstance(end, Finished | Benched):
            assert (end.stats.model if isinstance(end, Finished) else end.model.name) == meant_for
        if isinstance(request, Generate) and meant_for == f"any on {walker.remote.host}":
            allowed[request.chat.messages[-1].text.split()[-1]] += 1
    questions = [
        [each for each in body["messages"] if each["role"] == "user"][-1] for body in server.received
    ]
    assert Counter(question["content"].split()[-1] for question in questions) <= allowed


def check_kept(walker):
    store = walker.app.chats.saved
    chats = store.every_chat()
    messages = {message.id: message for chat in chats for message in store.messages(chat.id)}
    texts = [message.content for message in messages.values()]
    texts += [chat.draft.text for chat in chats if chat.draft]
    assert {word for word in walker.typed if not any(word in text for text in texts)} == set()
    for id, text in walker.received.items():
        assert not text or messages[id].content.startswith(text)


def test_anything_can_arrive_in_mid_reply(traffic, app, tiny, tmp_path, seed):
    (tmp_path / "cut.gguf").write_bytes(tiny().read_bytes()[:200_000])
    files = {"good": [tiny(), tiny("hybrid")], "bad": [tmp_path / "missing.gguf", tmp_path / "cut.gguf"]}
    traffic.on_delta = lambda: time.sleep(0.001)  # so that a reply outlasts several actions
    with remote_server() as server:
        server.deltas = [("word ", None)] * REPLY_TOKENS + [("", "stop")]
        server.pause_seconds = 0.002
        walker = Walker(app, traffic.log, seed, files, Remote(Remote.at(server.address).url, "any"))
        for _ in range(STEPS):
            walker.step()
        app.settle()
        for connection in walker.connections:
            check_answer(connection)
        app.restart()
    pairs = paired_with_ends(traffic.log)
    check_models(walker, pairs, server)
    check_kept(walker)
    failures = [item.message for item in traffic.log if isinstance(item, Failed)]
    assert [text for text in failures if "Unexpected" in text or "stopped" in text or "broke" in text] == []
    assert any(isinstance(end, Finished) for _, end in pairs)
