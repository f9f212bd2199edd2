"""The process is killed at a random moment. `--kills N` sets how often."""

import json
import random
import threading
import zlib
from contextlib import closing
from itertools import cycle, islice

import numpy as np
import pytest
from sqlite_utils import Migrations

from app.exchange.importing import import_from
from app.store import schema
from app.store.for_engine import chat_of
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.store import Store
from engine.chat import ModelOptions
from tests.app import scripts
from tests.app.exports import chatgpt
from tests.models import FAMILIES, prose
from tests.rig import ROUNDING, Rig

# Each with about how many seconds it goes on for.
PHASES = {"chatting": 4, "importing": 0.7, "migrating": 0.4}
_MIX = ["chatting", "importing", "chatting", "migrating", "chatting", "chatting"]
IMPORTED_CHATS = 1500


def pytest_generate_tests(metafunc):
    kills = enumerate(islice(cycle(_MIX), metafunc.config.getoption("kills")))
    metafunc.parametrize("seed", [seed for seed, phase in kills if phase in metafunc.function.__name__])


@pytest.fixture
def kill(seed, tmp_path):
    def run(phase, script, model="", given=""):
        with scripts.running(script, tmp_path, model, given) as (process, told):
            assert next(told)["began"]
            threading.Timer(random.Random(seed).uniform(0, PHASES[phase]), process.kill).start()
            everything = list(told)
            assert process.wait() not in (0, 99)
        return everything

    return run


def opened_sound(folder):
    store = Store(folder / "branchline.db")
    assert store.db.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert store.db.execute("pragma foreign_key_check").fetchall() == []
    store.db.execute("insert into words (words) values ('integrity-check')")
    return closing(store)


def test_while_chatting(kill, seed, tiny, rig, tmp_path):
    model = tiny(random.Random(seed).choice(list(FAMILIES)))
    told = kill("chatting", scripts.chat_on, model, seed)
    with opened_sound(tmp_path) as store:
        conversations = [MessageTree(store, chat) for chat in store.every_chat()]
    stored = {id: message.content for each in conversations for id, message in each.messages.items()}
    assert all(stored[each["sent"]] == each["text"] for each in told if "sent" in each)
    shown = [each for each in told if "shown" in each]
    for each in shown:
        if each["at"] < shown[-1]["at"] - 1:
            assert zlib.crc32(stored[each["shown"]].encode()[: each["size"]]) == each["checksum"]

    options = ModelOptions(context=16384)
    uncached = rig(model, options, ram_mib=0)
    with closing(Rig(model, tmp_path / "cache", options)) as survivor:
        for conversation in conversations[:3]:
            chat = chat_of(conversation, conversation.on_view)
            uncached.empty_the_context()
            answer, expected = (engine.say(chat, "a river", idle=False) for engine in (survivor, uncached))
            np.testing.assert_allclose(answer.logits[0], expected.logits[0], atol=ROUNDING)


def test_while_importing(kill, tmp_path):
    export = tmp_path / "export.json"
    export.write_text(json.dumps([chatgpt(str(index)) for index in range(IMPORTED_CHATS)]))
    kill("importing", scripts.bring_in, given=export)
    with opened_sound(tmp_path) as store:

        def sizes():
            return [len(store.messages(chat.id)) for chat in store.every_chat() if chat.title]

        assert set(sizes()) <= {5}
        import_from(export, store, lambda fraction: True)
        assert sizes() == [5] * IMPORTED_CHATS


def test_while_migrating(kill, tmp_path, monkeypatch):
    with closing(Store(tmp_path / "branchline.db")) as store:
        conversation = MessageTree(store, store.add(ChatRecord(title="Old")))
        before = conversation.append(None, [Message("user", prose(150, n)) for n in range(6000)])
    kill("migrating", scripts.migrate)
    later = Migrations("branchline")
    later(name="1")(schema.first_format)
    later(name="2")(schema.second_format)
    later(name="3")(schema.third_format)
    later(name="later")(scripts.later_format)
    monkeypatch.setattr(schema, "migrations", later)
    with opened_sound(tmp_path) as store:
        assert store.messages(conversation.chat.id) == before
        assert store.db.execute("select count(size) from messages").fetchone() == (len(before),)
