"""What the third format added is migrated, recovered, salvaged and erased like the rest."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from app.store import backups
from app.store.message_tree import MessageTree
from app.store.records import Attachment, ChatFolder, ChatRecord, Message, PinDraft, PinRecord
from app.store.recovery import latest_sound_backup, recover
from app.store.search import search
from app.store.store import Store
from tests.app.driver import files_holding
from tests.app.test_erasing import SECRET, add_chat, back_up, delete_chat, erase
from tests.app.test_recovery import FORMATS, spoil_page_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "branchline.db"


def test_the_migration_indexes_attached_text_and_finds_the_pin_of_a_chat(path):
    shutil.copy(FORMATS / "2.db", path)
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("update chats set date = (select date from pins)")
    with closing(Store(path)) as store:
        (pin,) = store.pins()
        assert {chat.title: chat.pin_id for chat in store.every_chat()} == {"": "", "Trip 山田": pin.id}
        assert [(hit.file_name, hit.word) for hit in search(store.db, "tea")] == [("prices.csv", "tea")]


def test_folders_greetings_and_attached_words_leave_every_file(path):
    with closing(Store(path)) as store:
        folder = store.add(ChatFolder(SECRET))
        pin = store.add(PinRecord("Guide", (Message("system", "rules"),), greetings=(SECRET,)))
        conversation = MessageTree(store, store.add(ChatRecord(title="filed")))
        conversation.append(None, [Message("user", "see", attachments=(Attachment("a.txt", SECRET),))])
        back_up(store, path, 1)
        store.delete([folder])
        store.revise(pin, greetings=())
        delete_chat(store, "filed")
    erase(path)
    assert (files_holding(path.parent, SECRET[1:]), len(backups.backups_of(path))) == ([], 1)


def test_recovery_rescues_folders_that_the_backup_lacks(path):
    with closing(Store(path)) as store:
        add_chat(store, "kept", "KEPT " * 3000)
        gone = store.add(ChatFolder("Gone"))
        back_up(store, path, 1)
        store.delete([gone])
        newer = store.add(ChatFolder("Newer"))
    spoil_page_of(path, "KEPT")
    recover(path, latest_sound_backup(path))
    with closing(Store(path)) as store:
        assert store.folders() == [newer]


def test_salvaged_rows_are_told_apart(path):
    with closing(Store(path)) as store:
        add_chat(store, SECRET, "a river")
        back_up(store, path, 1)
        add_chat(store, "A chat", "A message")
        store.add_all([ChatFolder("A folder"), PinRecord("A pin", ()), PinDraft("draft:", "A draft")])
    path.write_bytes(b"\0" * 100 + path.read_bytes()[100:])
    aside = recover(path, latest_sound_backup(path))
    with closing(Store(path)) as store:
        delete_chat(store, SECRET)
    erase(path)
    rows = map(json.loads, (aside / "unrescued.jsonl").read_bytes().splitlines())
    assert sorted((row["table"], row.get("title") or row.get("name") or row["content"]) for row in rows) == [
        ("chats", "A chat"),
        ("folders", "A folder"),
        ("messages", "A message"),
        ("pins", "A pin"),
    ]
