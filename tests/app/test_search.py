"""What a search finds, in which order, and what its hits say."""

from datetime import datetime

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from app.store.message_tree import MessageTree
from app.store.openings import start_from
from app.store.records import Attachment, ChatRecord, Message, PinRecord
from app.store.search import MAX_HITS, search
from app.store.store import Store

MANUAL = Attachment("manual.md", "Filler words. " * 50 + "The Carburettor needs air. 化油器")


@pytest.fixture
def store():
    return Store(None)


def add_dated(store, title, text, time):
    chat = ChatRecord(title=title, updated_at=time)
    store.add_all([chat, Message("user", text, chat_id=chat.id, created_at=time)])


def test_an_export_that_lists_its_newest_first_is_found_newest_first(store):
    for day in range(MAX_HITS + 10, 0, -1):
        add_dated(store, f"Otter {day}", "an otter swam", day * 86400)
    assert [hit.title for hit in search(store.db, "otter")] == [f"Otter {day}" for day in range(60, 10, -1)]


@pytest.mark.parametrize("latest", [1, 4, 7, 100])
def test_hits_among_the_latest_messages_and_before_them_make_one_list(store, monkeypatch, latest):
    monkeypatch.setattr("app.store.search._LATEST_MESSAGES", latest)
    for day in (5, 12, 1, 8, 3, 10, 7, 2, 11, 4, 9, 6):
        add_dated(store, f"Day {day}", "an otter" if day % 3 else "a heron", day * 86400)
    assert [hit.title for hit in search(store.db, "otter")] == [f"Day {n}" for n in range(12, 0, -1) if n % 3]


def test_a_title_is_found_in_its_place_by_date(store):
    add_dated(store, "Rivers", "an otter", 1000)
    add_dated(store, "Otters", "a river", 2000)
    add_dated(store, "Lakes", "an otter", 3000)
    assert [hit.title for hit in search(store.db, "otter")] == ["Lakes", "Otters", "Rivers"]


def test_a_message_that_an_edit_copied_is_one_hit_on_the_newer_branch(store):
    conversation = MessageTree(store, store.add(ChatRecord()))
    first, *_ = conversation.append(None, [Message("user", text) for text in ("a tpyo", "b", "an otter")])
    *_, copy = conversation.rewrite({first.id: [Message("user", "a typo")]})
    assert [hit.message_id for hit in search(store.db, "otter")] == [copy.id]


@pytest.mark.parametrize(
    ("query", "word"), [("carbur", "Carbur"), ("air carburettor", "Carburettor"), ("油器", "油器")]
)
def test_attached_text_is_found_once_however_many_chats_share_its_pin(store, query, word):
    pin = store.add(PinRecord("Car", (Message("system", "Help.", attachments=(MANUAL,)),)))
    *_, newest = (start_from(store, pin) for _ in range(3))
    (hit,) = search(store.db, query)
    assert (hit.chat_id, hit.file_name, hit.word) == (newest.chat.id, "manual.md", word)
    assert word in hit.snippet[:30]


def test_a_branch_is_found_by_the_name_that_it_has_now(store):
    conversation = MessageTree(store, store.add(ChatRecord()))
    (first,) = conversation.append(None, [Message("user", "a")])
    conversation.change(first.id, branch_name="Плохой конец")
    (leaf,) = conversation.append(first.id, [Message("assistant", "b")])
    assert [hit.message_id for hit in search(store.db, "плохой")] == [leaf.id]
    conversation.change(leaf.id, branch_name="Good ending")
    assert search(store.db, "плохой") == []


def test_a_hit_shows_its_date_its_branch_and_the_word(app):
    _, _, aside = app.fill("a river", "a stone", "Once upon a time there was an Otter")
    app.message_actions.name_branch(aside.id, "By the sea")
    app.chats.view(aside.parent_id)
    app.fill("another way")
    add_dated(app.chats.saved, "Old", "an otter", datetime(2020, 3, 5, 12).timestamp())
    app.chats.new()
    sidebar = app.window.sidebar
    app.qtbot.keyClicks(sidebar.query, "otter")
    app.until(lambda: sidebar.list.rows[0].note.endswith(" · on By the sea"))
    assert [row.mark for row in sidebar.list.rows] == ["Otter", "otter"]
    assert sidebar.list.rows[1].note == "5 Mar 2020"
    app.choose("hit")
    assert app.path[-1].id == aside.id


def test_a_hit_in_attached_text_opens_the_file_at_the_word(app):
    app.chats.current.append(None, [Message("user", "Read this", attachments=(MANUAL,))])
    app.chats.new()
    app.qtbot.keyClicks(app.window.sidebar.query, "carburettor")
    app.choose("hit")
    view = app.dialog.findChild(QPlainTextEdit)
    assert (app.path[0].content, view.textCursor().selectedText()) == ("Read this", "Carburettor")
