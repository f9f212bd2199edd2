import sqlite3
import threading
from datetime import date

import pytest

from app.settings import Settings, load_settings, save_settings
from app.store.errors import StoreError
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Message
from app.store.search import search
from app.store.store import Store
from app.ui.sidebar.listing import date_group


@pytest.fixture
def path(tmp_path):
    return tmp_path / "branchline.db"


@pytest.fixture
def conversation(path):
    store = Store(path)
    return MessageTree(store, store.add(ChatRecord(title="Trip")))


def reopened(conversation, path):
    conversation.store.close()
    store = Store(path)
    return MessageTree(store, store.chat(conversation.chat.id))


def turns(*texts):
    return [Message("user", text) for text in texts]


def test_a_longer_branch_stays_whole(conversation, path):
    short = conversation.append(None, turns(*"abcd"))
    long = conversation.append(short[1].id, turns(*"wxyz"))
    conversation.view(short[-1].id)
    conversation = reopened(conversation, path)
    assert conversation.on_view[-1].content == "d"
    conversation.view(conversation.latest_leaf(long[0].id).id)
    assert "".join(message.content for message in conversation.on_view) == "abwxyz"


def test_a_chain_of_ten_thousand(conversation, path):
    conversation.append(None, turns(*map(str, range(10_000))))
    conversation = reopened(conversation, path)
    assert len(conversation.remove(conversation.on_view[0])) == 10_000


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("c++", [0]), ("C#", [1]), ("会议", [2]), ("议会", []),
        ("山", [2]), ("prefer c+", [0]), ("cafe", [3]),
        ("rel", [3]), ("include", [0]),
        ('"', []), ("", []), ("a OR NEAR(", []), ("*", []), ("'; drop", []),
    ],
)  # fmt: skip
def test_search(conversation, query, expected):
    texts = ["I prefer C++17: #include", "c# or plain c", "明天在山上开会议", "Café relief"]
    ids = [message.id for message in conversation.append(None, turns(*texts))]
    assert [ids.index(hit.message_id) for hit in search(conversation.store.db, query)] == expected


def test_search_follows_changes(conversation):
    db = conversation.store.db
    (reply,) = conversation.append(None, [Message("assistant", "", state="streaming")])
    conversation.change(reply.id, content="zebra", state="done")
    assert [hit.snippet for hit in search(db, "zeb")] == ["zebra"]
    conversation.remove(reply)
    assert (search(db, "zeb"), [hit.title for hit in search(db, "tri")]) == ([], ["Trip"])


def test_a_newer_or_damaged_database_is_refused_untouched(conversation, path):
    db = conversation.store.db
    db.table("_sqlite_migrations").insert({"migration_set": "branchline", "name": "99", "applied_at": ""})
    db.close()
    for content, cause in (
        (path.read_bytes(), "newer Branchline"),
        (b"not a database" * 99, "damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(StoreError, match=cause):
            Store(path)
        assert path.read_bytes() == content


def test_a_deletion_waits_for_another_connections_write(conversation, path):
    (message,) = conversation.append(None, turns("a"))
    other = sqlite3.connect(path, check_same_thread=False)
    other.execute("insert into words (words) values ('optimize')")
    threading.Timer(0.1, other.commit).start()
    conversation.remove(message)
    assert other.execute("select count(*) from messages").fetchone() == (0,)


def test_damaged_settings_are_set_aside(tmp_path):
    path = tmp_path / "settings.json"
    save_settings(path, Settings(theme="dark"))
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert load_settings(path) == (Settings(theme="dark"), "")
    path.write_text('{"zoom_percent": "big"}')
    settings, notice = load_settings(path)
    assert (settings, "zoom_percent" in notice) == (Settings(), True)
    assert "big" in next(tmp_path.glob("*damaged*")).read_text()


def test_date_groups():
    days = [date(2027, 3, day) for day in (20, 19, 13, 12)] + [date(2027, 1, 5)]
    groups = ["Today", "Yesterday", "Previous 7 days", "Previous 30 days", "January 2027"]
    assert [date_group(day, days[0]) for day in days] == groups
