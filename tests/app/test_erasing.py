"""What was deleted is in no file once its Undo has passed, and does not come back unasked."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from app.cli import main
from app.store import backups
from app.store.erasing import erase_deleted
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord, Draft, Message, PinRecord
from app.store.recovery import latest_sound_backup, recover
from app.store.search import search
from app.store.store import Store
from tests.app.driver import files_holding
from tests.app.exports import chatgpt
from tests.app.test_recovery import FORMATS, spoil_page_of, titles
from tests.models import prose

SECRET = "zebrafinch"


def back_up(store, path, day):
    backups.back_up(store.db.conn, path)
    newest = backups.backups_of(path)[0]
    newest.rename(newest.with_name(f"2026-01-0{day}-120000.db"))


def add_chat(store, title, *texts):
    conversation = MessageTree(store, store.add(ChatRecord(title=title)))
    conversation.append(None, [Message("user", text) for text in texts])
    return conversation


def delete_chat(store, title):
    (chat,) = [chat for chat in store.every_chat() if chat.title == title]
    store.delete([chat, *MessageTree(store, chat).every_message()])


def erase(path):
    with closing(Store(path)) as store:
        erase_deleted(store, path, may_block=True)


@pytest.fixture
def path(tmp_path):
    """Two chats, both in two backups."""
    path = tmp_path / "data" / "branchline.db"
    with closing(Store(path)) as store:
        add_chat(store, "kept", "KEPT " * 3000)
        add_chat(store, SECRET, f"{SECRET} " * 3000, "more")
        for day in (1, 2):
            back_up(store, path, day)
    return path


def test_a_deleted_chat_leaves_every_backup_and_the_rest_stays(app):
    add_chat(app.chats.saved, "kept", "a river")
    app.fill(SECRET, "a stone")
    for day in (1, 2):
        back_up(app.chats.saved, app.folders.database, day)
    earlier = backups.backups_of(app.folders.database)
    app.chats.delete(app.chats.current.chat.id)
    app.workspace.notices.confirm_deletion()
    app.until(lambda: not files_holding(app.folders.data, SECRET[1:]))
    app.restart()
    assert [titles(backup) for backup in earlier] == [{"kept"}] * 2


def test_the_backups_keep_what_can_still_be_undone(app):
    first = add_chat(app.chats.saved, "first", SECRET)
    second = add_chat(app.chats.saved, "second", "a river")
    back_up(app.chats.saved, app.folders.database, 1)
    app.chats.delete(first.chat.id)
    app.chats.delete(second.chat.id)
    app.until(lambda: not files_holding(app.folders.data, SECRET[1:]))
    app.workspace.notices.undo_deletion()
    app.restart()
    assert titles(backups.backups_of(app.folders.database)[-1]) == {"second"}


def test_text_edited_out_of_a_pin_leaves_every_file(app):
    pins = app.workspace.pins
    pins.create("Guide", [Message("system", f"{SECRET} rules")])
    (pin,) = pins.all.values()
    app.chats.new(pin)
    back_up(app.chats.saved, app.folders.database, 1)
    app.chats.new()
    pins.edit(pin, "Guide", [Message("system", "rules")])
    app.until(lambda: not files_holding(app.folders.data, SECRET[1:]))
    app.restart()
    with closing(Store(backups.backups_of(app.folders.database)[-1])) as backup:
        assert backup.pins() == list(app.workspace.pins.all.values())


def test_a_message_leaves_the_backup_that_had_it_as_a_draft(app):
    app.chats.current.change_chat(draft=Draft(SECRET))
    back_up(app.chats.saved, app.folders.database, 1)
    app.send(SECRET)
    app.message_actions.delete(app.path[0])
    app.restart()
    assert files_holding(app.folders.data, SECRET[1:]) == []


def test_a_pin_edited_while_no_engine_ran_leaves_the_cache(app):
    app.workspace.pins.create("Guide", [Message("system", prose(300, 0))])
    app.until(lambda: app.cache.disk_bytes)
    app.quit()
    with closing(Store(app.folders.database)) as store:
        store.revise(*store.pins(), messages=(Message("system", "rules"),))
    app.workspace.preferences.change(model="")
    app.start()
    app.until(lambda: not any(app.folders.cache.iterdir()))


def test_the_backup_of_an_older_format_is_erased_and_stays_in_it(tmp_path):
    path = shutil.copy(FORMATS / "1.db", tmp_path / "branchline.db")
    with closing(Store(path)) as store:
        delete_chat(store, "Trip 山田")
    erase(path)
    assert files_holding(tmp_path, "Half a") == files_holding(tmp_path, "山田") == []
    (backup,) = backups.backups_of(path)
    assert b"effort" not in backup.read_bytes()
    assert titles(backup) == {"Old"}


def test_a_backup_too_damaged_to_edit_is_removed(path):
    sound, damaged = backups.backups_of(path)
    damaged.write_bytes(b"\0" * 100 + damaged.read_bytes()[100:])
    with closing(Store(path)) as store:
        delete_chat(store, SECRET)
    erase(path)
    assert (files_holding(path.parent, SECRET[1:]), backups.backups_of(path)) == ([], [sound])


@pytest.mark.parametrize("was_erased", [False, True])
def test_recovery_brings_back_nothing_that_was_deleted(path, was_erased):
    with closing(Store(path)) as store:
        pin = store.add(PinRecord("Guide", (Message("system", SECRET),)))
        back_up(store, path, 3)
        pin = store.revise(pin, messages=(Message("system", "rules"),))
        delete_chat(store, SECRET)
    if was_erased:
        erase(path)
        path.write_bytes(b"not a database" * 99)
    else:
        spoil_page_of(path, "KEPT")
    recover(path, latest_sound_backup(path))
    with closing(Store(path)) as store:
        assert (titles(path), store.pins(), search(store.db, SECRET)) == ({"kept"}, [pin], [])
    erase(path)
    assert files_holding(path.parent, SECRET[1:]) == []


def test_a_damaged_database_gives_up_what_is_deleted_and_keeps_what_was_never_rescued(path):
    with closing(Store(path)) as store:
        add_chat(store, "newer", "only here 山 " * 2000)
    path.write_bytes(b"\0" * 100 + path.read_bytes()[100:])
    aside = recover(path, latest_sound_backup(path))
    erase(path)
    assert (aside / path.name).exists()
    with closing(Store(path)) as store:
        delete_chat(store, SECRET)
    erase(path)
    assert files_holding(path.parent, SECRET[1:]) == []
    rows = map(json.loads, (aside / "unrescued.jsonl").read_bytes().splitlines())
    assert {row.get("title") or row["content"] for row in rows} == {"newer", "only here 山 " * 2000}


def test_importing_again_brings_back_what_was_deleted_only_when_asked(app, tmp_path):
    export = tmp_path / "export.json"
    export.write_text(json.dumps([chatgpt("a"), chatgpt("b")]))
    store = app.chats.saved

    def import_all():
        app.workspace.notices.show(None)
        app.workspace.exchange.import_from(export)
        app.until(lambda: app.workspace.notices.current)

    import_all()
    count = store.db.table("messages").count
    whole, part = [chat for chat in store.every_chat() if chat.title]
    app.chats.delete(whole.id)
    app.chats.open(part.id)
    app.message_actions.delete(app.path[1])
    left = store.db.table("messages").count
    import_all()
    assert (store.chat(whole.id), store.db.table("messages").count) == (None, left)
    app.click("Bring them back")
    app.until(lambda: store.db.table("messages").count == count)


def test_the_command_remembers_deletions_through_a_recovery(path, tmp_path, capsys):
    folder = ["--data-dir", str(path.parent)]
    export = str(tmp_path / "all.json")
    main(["export", export, *folder])
    with closing(Store(path)) as store:
        delete_chat(store, SECRET)
    erase(path)
    path.write_bytes(b"not a database" * 99)
    recover(path, latest_sound_backup(path))
    assert (main(["import", export, *folder]), titles(path)) == (0, {"kept"})
    assert "--restore-deleted" in capsys.readouterr().err
    assert (main(["import", export, "--restore-deleted", *folder]), titles(path)) == (0, {"kept", SECRET})


def test_damage_to_the_database_costs_no_backup(path):
    with closing(Store(path)) as store:
        pin = store.add(PinRecord("Guide", (Message("system", "rules"),)))
        back_up(store, path, 3)
        store.revise(pin, messages=(Message("system", "EDITED " * 3000),))
    spoil_page_of(path, "EDITED")
    with pytest.raises(sqlite3.DatabaseError):
        erase(path)
    assert len(backups.backups_of(path)) == 3
