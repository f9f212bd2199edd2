"""Nothing leaves the computer unasked, others cannot read what is kept, and what is deleted is gone."""

import os
import random
import re
import stat
from contextlib import closing

import pytest

from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.scrub import scrub
from app.store.search import search
from app.store.store import Store
from tests.app import scripts
from tests.app.driver import files_holding
from tests.servers import hub_pages, serving

# Python runs this before anything else is imported.
WATCHER = """
import sys
sys.connections = []
EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
sys.addaudithook(lambda event, given: event in EVENTS and sys.connections.append(repr(given)))
"""


@pytest.fixture(scope="module")
def used(tiny, tmp_path_factory):
    """A data folder after a run that used every local feature, and what that run told."""
    outer = tmp_path_factory.mktemp("used")
    (outer / "sitecustomize.py").write_text(WATCHER)
    (outer / "notes.txt").write_text(f"{scripts.SECRET} notes")
    (outer / "data").mkdir(0o755)
    with serving(hub_pages("some/model", {})) as (hub, _), pytest.MonkeyPatch.context() as patch:
        for name, value in {"HF_ENDPOINT": hub, "PYTHONPATH": outer, "HOME": outer, "no_proxy": "*"}.items():
            patch.setenv(name, str(value))
        code, told = scripts.run(scripts.use_everything, outer / "data", tiny(), outer / "notes.txt")
    assert code == 0
    return outer / "data", told


def test_no_connection_is_opened_until_one_is_asked_for(used):
    _, told = used
    assert told["unasked"] == []
    assert told["asked"]
    assert all("127.0.0.1" in connection for connection in told["asked"])


def test_the_log_holds_no_message(used):
    folder, _ = used
    assert (files_holding(folder / "logs", "Cache:"), files_holding(folder / "logs", scripts.SECRET)) == (
        ["branchline.log"],
        [],
    )


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_only_the_user_can_read_any_of_it(used):
    folder, _ = used
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) & 0o077 for path in folder.iterdir()}
    modes.pop("models", None)  # the manual leaves the models out of this
    assert modes == dict.fromkeys(["backups", "branchline.db", "cache", "logs", "settings.json"], 0)


def test_once_its_undo_has_passed_a_chat_is_in_no_file(app):
    app.workspace.upkeep.run()  # today's backup, which would keep it
    app.until(lambda: list(app.folders.data.glob("backups/*.db")))
    app.send(scripts.SECRET)
    app.editor.setPlainText(f"{scripts.SECRET} draft")
    app.until(lambda: list(app.folders.cache.glob("*.span")))
    app.chats.delete(app.chats.current.chat.id)
    assert files_holding(app.folders.data, scripts.SECRET[1:])
    app.workspace.notices.confirm_deletion()
    app.until(lambda: app.chats.saved.db.execute("select min(stage) from deletions").fetchone() == (2,))
    app.until(lambda: not any(app.folders.cache.iterdir()))
    assert files_holding(app.folders.data, scripts.SECRET[1:]) == []


@pytest.mark.parametrize("is_large", [False, True])
def test_a_scrub_leaves_no_word_of_any_deleted_message(tmp_path, monkeypatch, is_large):
    """Replies grow as they stream, which moves rows between pages and leaves copies behind."""
    monkeypatch.setattr("app.store.scrub.QUICK_REWRITE_BYTES", 0 if is_large else 2**30)
    monkeypatch.setattr("app.store.scrub.PAGES_PER_STEP", 4)
    dice = random.Random(1)
    deleted = set()
    with closing(Store(tmp_path / "branchline.db")) as store:
        conversation = MessageTree(store, store.add(ChatRecord()))
        for number in range(1500):
            word = f"w{number}w "
            (reply,) = conversation.append(None, [Message("assistant", "")])
            for state in ("streaming", "streaming", "done"):
                text = conversation.messages[reply.id].content + word * dice.randrange(1, 40)
                conversation.change(reply.id, content=text, state=state)
            if dice.random() < 0.4:
                victim = dice.choice(list(conversation.messages.values())[-30:])
                deleted.add(victim.content.split()[0].encode())
                conversation.remove(victim)
        scrub(store.db.conn, may_block=False)
        if is_large:
            segments = store.db.execute("select count(distinct segid) from words_idx").fetchone()
            assert segments == (1,)
            scrub(store.db.conn, may_block=True)  # as at the end of a run
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert deleted.isdisjoint(re.findall(rb"w\d+w", content))
        assert all(
            search(store.db, each.content.split()[0]) for each in list(conversation.messages.values())[:20]
        )


def test_the_index_outlasts_thousands_of_scrubs(tmp_path):
    with closing(Store(tmp_path / "branchline.db")) as store:
        store.db.execute("pragma synchronous = off")
        conversation = MessageTree(store, store.add(ChatRecord()))
        conversation.append(
            None, [Message("user", " ".join(f"{n}kept" for n in range(1500)))]
        )  # several pages
        for _ in range(2100):
            conversation.remove(*conversation.append(None, [Message("user", "gone")]))
            scrub(store.db.conn, may_block=True)
        assert len(search(store.db, "7kept")) == 1
