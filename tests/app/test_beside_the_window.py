"""The endpoint and the window on one engine: whose pins are whose, who waits, and what reaches the disk."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openai
import pytest
from msgspec.structs import replace

from app.settings import EndpointSettings
from app.store.records import Message
from engine.commands import Generate
from tests.app.test_endpoint import client_of, read_tokens, user
from tests.models import prose


class Program:
    def __init__(self, app):
        app.workspace.endpoint.configure(EndpointSettings(enabled=True, port=0))
        self.client = client_of(app.workspace.endpoint.server.url).with_options(timeout=60)

    def ask(self, text, pin=False, **options):
        options = {"max_tokens": 2, "extra_body": {"pin_messages": int(pin)}} | options
        return self.client.chat.completions.create(model="any", messages=[user(text)], **options)

    def begin_endless_reply(self):
        stream = self.ask("a", max_tokens=None, temperature=0, stream=True)
        next(stream)
        return stream

    def release(self, id):
        return self.client.delete(f"/pins/{id}", cast_to=object)

    @property
    def pins(self):
        return self.client.get("/pins", cast_to=object)["data"]


@pytest.fixture
def program(app):
    app.reload(context=65536)
    return Program(app)


@pytest.fixture
def sent(app, monkeypatch):
    """The replies that the engine is asked for. Comes before `program`."""
    replies = []
    submit = app.workspace.worker.client.submit

    def record(command, listener=None):
        submit(command, listener)
        if isinstance(command, Generate):
            replies.append(command)

    monkeypatch.setattr(app.workspace.worker.client, "submit", record)
    return replies


def test_with_store_false_nothing_reaches_the_disk(app, program):
    secret = "Quetzalcoatl " + prose(300, 0)
    program.ask(secret, pin=True, store=False)
    program.ask(prose(300, 1), store=False)
    assert read_tokens(program.ask(secret, store=False)) < 32
    assert program.pins[0]["tokens"] > 300
    app.restart()
    assert list(app.folders.cache.glob("*")) == []
    files = [path for path in app.folders.data.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"Quetzal" in path.read_bytes()] == []


def test_a_pin_of_the_window_cannot_be_released(app, program):
    app.workspace.pins.create("Mine", [Message("system", "Be brief.")])
    program.ask("a river", pin=True)
    mine, theirs = program.pins
    with pytest.raises(openai.PermissionDeniedError, match="window"):
        program.release(mine["id"])
    program.release(theirs["id"])
    assert [pin.name for pin in app.chats.saved.pins()] == ["Mine"]


def test_a_pin_that_is_edited_in_the_window_becomes_the_windows(app, program):
    program.ask("a river", pin=True)
    app.until(lambda: app.workspace.pins.all)
    (pin,) = app.workspace.pins.all.values()
    app.workspace.pins.edit(pin, pin.name, [replace(pin.messages[0], content="My own words")])
    with pytest.raises(openai.PermissionDeniedError):
        program.release(pin.id)


def test_the_endpoints_pins_have_half_the_budget(app, program):
    app.workspace.preferences.set_cache("ram_mib", 4)
    with pytest.raises(openai.BadRequestError, match="DELETE /v1/pins"):
        for index in range(30):
            program.ask(prose(400, index), pin=True)
    assert 2**20 < sum(pin["bytes"] for pin in program.pins) <= 2 * 2**20
    assert read_tokens(program.ask(prose(400, 0), pin=True)) < 32
    program.release(program.pins[0]["id"])
    program.ask(prose(300, "new"), pin=True)


def test_the_endpoints_pins_are_bounded_in_number(program, monkeypatch):
    monkeypatch.setattr("app.api.pins.MAX_PINS", 3)
    with pytest.raises(openai.BadRequestError, match="DELETE /v1/pins"):
        for index in range(5):
            program.ask(f"word {index}", pin=True)
    assert len(program.pins) == 3


def test_a_pin_is_held_when_one_of_two_who_asked_for_it_disconnects(app, sent, program):
    text = prose(300, 0)
    has_begun = threading.Event()
    may_go_on = threading.Event()

    def gated(runs):
        has_begun.set()
        may_go_on.wait(60)

    app.workspace.endpoint.pins_changed.disconnect()  # as under `serve`, where no window sends it again
    app.observer.on_pass = gated
    with ThreadPoolExecutor(1) as pool:
        stayer = pool.submit(program.ask, text, pin=True)
        app.until(has_begun.is_set)
        leaver = http.client.HTTPConnection(urlsplit(app.workspace.endpoint.server.url).netloc)
        leaver.request(
            "POST", "/v1/chat/completions", json.dumps({"messages": [user(text)], "pin_messages": 1})
        )
        app.until(lambda: len(sent) == 2)
        leaver.close()
        app.until(sent[1].stop.is_set)
        assert program.pins == []
        may_go_on.set()
        stayer.result()
    assert program.pins[0]["tokens"] > 300


def test_stop_in_the_window_ends_its_reply_and_leaves_the_endpoints(app, sent, program):
    app.limit_replies(0)
    app.chats.new()
    with program.begin_endless_reply() as stream:
        app.send("a river", wait=False)
        app.message_actions.stop()
        app.settle()
        assert [reply.stop.is_set() for reply in sent] == [False, True]
        assert next(stream).choices[0].finish_reason is None


def test_a_request_reaches_the_engine_while_another_is_being_answered(app, sent, program):
    with ThreadPoolExecutor(1) as pool:
        with program.begin_endless_reply():
            other = pool.submit(program.ask, "a river")
            app.until(lambda: len(sent) == 2)
            assert not sent[0].stop.is_set()
        assert other.result().usage.completion_tokens == 2


def test_the_switch_for_speculation_holds_from_the_next_request(app, sent, program):
    program.ask("a")
    app.workspace.preferences.change(speculates=False)
    usage = program.ask("a", n=2, max_tokens=20).usage.completion_tokens_details
    assert [reply.speculates for reply in sent] == [True, False, False]
    assert (usage.accepted_prediction_tokens, usage.rejected_prediction_tokens) == (0, 0)


def test_a_disconnect_stops_every_choice(app, sent, program):
    with program.ask("a", n=3, max_tokens=None, temperature=0, stream=True) as stream:
        next(stream)
        assert [reply.stop.is_set() for reply in sent] == [False] * 3
    app.until(lambda: all(reply.stop.is_set() for reply in sent))
    assert len({reply.message_id for reply in sent}) == 3


@pytest.mark.parametrize("stream", [False, True])
def test_one_choice_that_fails_stops_the_others(app, sent, program, stream):
    """Only the first choice carries the pin, so only that one is refused."""
    app.workspace.preferences.set_cache("ram_mib", 1)
    with pytest.raises(openai.BadRequestError, match="budget"):
        program.ask(prose(4000, 0), pin=True, n=3, max_tokens=None, temperature=0, stream=stream)
    assert [reply.pin is not None for reply in sent] == [True, False, False]
    assert [reply.stop.is_set() for reply in sent] == [True] * 3


def test_unload_cuts_the_endpoints_reply_with_an_error(app, program):
    stream = program.begin_endless_reply()
    app.workspace.models.unload()
    with pytest.raises(openai.APIError, match="cut off"):
        list(stream)
    app.until(lambda: app.workspace.models.info is None)


def test_a_reply_that_is_deleted_put_back_and_continued_goes_on(app):
    app.limit_replies(0)
    app.send("a river", wait=False)
    app.until(lambda: app.path[-1].content)
    app.limit_replies(8)
    app.message_actions.delete(app.path[-1])
    app.workspace.notices.undo_deletion()
    app.message_actions.resume(app.path[-1])
    app.settle()
    assert (app.path[-1].stats.ending, app.path[-1].stats.written_tokens) == ("max_tokens", 8)


@pytest.mark.parametrize("death", [MemoryError, SystemExit])
def test_when_the_engine_dies_nobody_waits(app, sent, program, monkeypatch, death):
    def die(_):
        raise death

    stream = program.begin_endless_reply()
    model = app.workspace.models.path
    app.send("a river", wait=False)
    monkeypatch.setattr("engine.engine.Engine.step", die)
    with pytest.raises(openai.APIError, match="The engine stopped"):
        list(stream)
    app.settle()
    assert "The engine stopped" in app.path[-1].error
    with pytest.raises(openai.InternalServerError, match="The engine stopped"):
        program.ask("a stone")
    app.workspace.models.load(model)
    app.until(lambda: not app.workspace.models.loading)
    assert (app.workspace.models.info, "The engine stopped" in app.texts()) == (None, True)
